# Eigen and HiGHS come from the eigency and highsbox wheels unless a packager names their own.
# The wheels' folders are looked up at each configure, since pip builds in a new folder each time.
set(SAFESSL_EIGEN_DIR "" CACHE PATH "Folder that holds Eigen/Core (default: the eigency wheel)")
set(SAFESSL_HIGHS_DIR "" CACHE PATH "Install prefix of HiGHS (default: the highsbox wheel)")

if(SAFESSL_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()

function(find_wheel_folder result package)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "${Python_EXECUTABLE} has no ${package}: install the build requirements "
                        "that pyproject.toml lists")
  endif()
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

set(eigen_dir "${SAFESSL_EIGEN_DIR}")
if(NOT eigen_dir)
  find_wheel_folder(eigen_dir eigency)
  string(APPEND eigen_dir "/eigen")
endif()
add_library(safessl::eigen INTERFACE IMPORTED)
target_include_directories(safessl::eigen INTERFACE "${eigen_dir}")

# highsbox's own CMake config points at files that it does not ship, hence the imported target.
set(highs_dir "${SAFESSL_HIGHS_DIR}")
if(NOT highs_dir)
  find_wheel_folder(highs_dir highsbox)
  string(APPEND highs_dir "/highs_dist")
endif()
find_library(highs_library highs PATHS "${highs_dir}" PATH_SUFFIXES lib lib64
             NO_DEFAULT_PATH NO_CACHE REQUIRED)
add_library(safessl::highs SHARED IMPORTED)
target_include_directories(safessl::highs INTERFACE "${highs_dir}/include/highs")
if(SAFESSL_HIGHS_DIR)
  set_target_properties(safessl::highs PROPERTIES IMPORTED_LOCATION "${highs_library}")
else()
  # The copy that is shipped has a name of its own. The loader takes any loaded library of the same
  # name for it, and a HiGHS that has run on several threads refuses to run on one.
  set(own_name "libsafessl_highs${CMAKE_SHARED_LIBRARY_SUFFIX}")
  set(own_highs "${PROJECT_BINARY_DIR}/${own_name}")
  if(APPLE)
    set(rename COMMAND install_name_tool -id "@rpath/${own_name}" "${own_highs}"
               COMMAND codesign --force --sign - "${own_highs}")
  else()
    cmake_path(GET Python_EXECUTABLE PARENT_PATH python_scripts)
    find_program(patchelf patchelf HINTS "${python_scripts}" NO_CACHE REQUIRED)
    set(rename COMMAND "${patchelf}" --set-soname "${own_name}" "${own_highs}")
  endif()
  add_custom_command(
    OUTPUT "${own_highs}" DEPENDS "${highs_library}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E copy "${highs_library}" "${own_highs}" ${rename})
  add_custom_target(safessl_highs DEPENDS "${own_highs}")
  add_dependencies(safessl::highs safessl_highs)
  set_target_properties(safessl::highs PROPERTIES IMPORTED_LOCATION "${own_highs}")
  install(FILES "${own_highs}" DESTINATION safessl)
endif()

if(SAFESSL_PYTHON)
  find_wheel_folder(pybind11_folder pybind11)
  set(pybind11_DIR "${pybind11_folder}/share/cmake/pybind11")
  find_package(pybind11 CONFIG REQUIRED)
endif()

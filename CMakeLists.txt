cmake_minimum_required(VERSION 3.24)
project(safessl LANGUAGES CXX)

if(SKBUILD)
  set(for_wheel ON)
  set(standalone OFF)
else()
  set(for_wheel OFF)
  set(standalone ON)
endif()
option(SAFESSL_PYTHON "Build the Python extension" ${for_wheel})
option(SAFESSL_BENCH "Build the benchmark binary" ${standalone})
set(SAFESSL_SANITIZE "" CACHE STRING "Sanitizers to build with: 'address,undefined' or 'thread'")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The extension finds its shared libraries in its own folder.
if(APPLE)
  set(CMAKE_INSTALL_RPATH "@loader_path")
else()
  set(CMAKE_INSTALL_RPATH "$ORIGIN")
endif()

include(cpp/cmake/dependencies.cmake)
find_package(Threads REQUIRED)

add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno)
if(SAFESSL_SANITIZE)
  add_compile_options(-fsanitize=${SAFESSL_SANITIZE} -fno-sanitize-recover=all -g1 -O1
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>) # false, in Eigen at -O1
  add_link_options(-fsanitize=${SAFESSL_SANITIZE})
  add_compile_definitions(EIGEN_USE_AVX512_GEMM_KERNELS=0) # instrumented, they compile for minutes
endif()

# Every folder of cpp/ but the bindings. The CPU levels' sources lie one folder deeper.
file(GLOB core_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" cpp/*/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "^cpp/bindings/")
add_library(safessl_core STATIC ${core_sources})
if(NOT SAFESSL_SANITIZE)
  target_compile_options(safessl_core PUBLIC $<$<CONFIG:Release>:-O2>)
endif()
target_include_directories(safessl_core PUBLIC cpp)
target_link_libraries(safessl_core PUBLIC safessl::eigen Threads::Threads PRIVATE safessl::highs)

# One shared object a CPU level: linked together, their inline functions would merge.
function(add_cpu_level level)
  set(target safessl_${level})
  add_library(${target} SHARED cpp/kernel/simd/smo.cpp cpp/kernel/simd/table.cpp
                               cpp/kernel/simd/tile.cpp)
  target_compile_definitions(${target} PRIVATE SAFESSL_TABLE=${target} SAFESSL_LEVEL="${level}")
  target_compile_options(${target} PRIVATE -ffp-contract=fast -fopenmp-simd ${ARGN})
  target_include_directories(${target} PRIVATE cpp)
  target_link_libraries(${target} PRIVATE safessl::eigen)
  target_link_options(${target} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic>)
  target_link_libraries(safessl_core PRIVATE ${target})
  install(TARGETS ${target} LIBRARY DESTINATION safessl)
endfunction()

# cpp/kernel/simd.cpp checks the CPU for every instruction set that these flags allow.
add_cpu_level(plain)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_cpu_level(avx2 -march=x86-64-v3)
  # gcc 12 warns about the deliberately undefined registers in its own AVX-512 headers.
  add_cpu_level(avx512 -march=x86-64-v4 -mprefer-vector-width=512
                "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
endif()

if(SAFESSL_PYTHON)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE safessl_core)
  install(TARGETS _core LIBRARY DESTINATION safessl)
endif()

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
if(SAFESSL_BENCH AND bench_sources)
  add_executable(safessl_bench ${bench_sources})
  target_link_libraries(safessl_bench PRIVATE safessl_core)
endif()

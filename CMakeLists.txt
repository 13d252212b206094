cmake_minimum_required(VERSION 3.20)
project(usseg LANGUAGES CXX)

option(USSEG_WERROR "Treat warnings as errors" OFF)
option(USSEG_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Not -ffast-math: it would change the floating-point mode of the whole process, and hide NaN.
add_compile_options(-Wall -Wextra -fno-math-errno -ffp-contract=fast $<$<BOOL:${USSEG_WERROR}>:-Werror>)
if(USSEG_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1)
  add_link_options(-fsanitize=address,undefined)
endif()

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/kernels/*.cpp)
file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources} ${bindings})

add_library(portable OBJECT ${sources})
target_include_directories(portable PUBLIC cpp)
target_link_libraries(portable PUBLIC Threads::Threads)

# NO_EXTRAS: link-time optimisation could carry wide instructions into the baseline path.
pybind11_add_module(_core NO_EXTRAS ${bindings})
target_link_libraries(_core PRIVATE portable)
# pybind11's templates are most of the build, so they are compiled once, and with fewer sanitizers.
set_target_properties(_core PROPERTIES UNITY_BUILD ON)
if(USSEG_SANITIZE)
  target_compile_options(_core PRIVATE -O0 -fno-sanitize=vptr,null,alignment,pointer-overflow)
endif()

function(add_kernels name lanes)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_include_directories(kernels_${name} PRIVATE cpp)
  target_compile_definitions(kernels_${name} PRIVATE USSEG_SET=${name} USSEG_LANES=${lanes})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_link_libraries(_core PRIVATE kernels_${name})
endfunction()

# On a Mac, CMAKE_SYSTEM_PROCESSOR stays the host's even when another architecture is asked for.
set(processor ${CMAKE_SYSTEM_PROCESSOR})
if(CMAKE_OSX_ARCHITECTURES)
  set(processor ${CMAKE_OSX_ARCHITECTURES})
endif()

if(processor MATCHES "^(x86_64|AMD64)$")
  add_kernels(baseline 4)
  add_kernels(avx2 8 -mavx2 -mfma)
  add_kernels(avx512 16 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
elseif(processor MATCHES "^(aarch64|arm64)$")
  add_kernels(neon 4)
else()
  message(FATAL_ERROR "usseg builds for x86-64 or 64-bit Arm, one at a time, not for ${processor}")
endif()

install(TARGETS _core DESTINATION usseg)

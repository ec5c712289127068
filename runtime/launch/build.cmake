# Builds a library of operators for a chip, or for ascendgen's CPU model. Include this before `project`.
#
#   ASCENDGEN_MODEL=<chip>   builds for the CPU model of that chip, which takes host memory
#   ASCENDGEN_SOC=<chip>     names the chip for a build with the CANN toolkit; the default is ascend910b
#
# Each is read from the environment, unless it is a CMake variable. The first build of a folder settles them.

set(ASCENDGEN_MODEL "$ENV{ASCENDGEN_MODEL}" CACHE STRING "The chip whose CPU model to build for")
set(ASCENDGEN_SOC "$ENV{ASCENDGEN_SOC}" CACHE STRING "The chip to build for with the CANN toolkit")
set(ASCENDGEN_LAUNCH "${CMAKE_CURRENT_LIST_DIR}")

if(ASCENDGEN_MODEL)
    set(ASCENDGEN_SOC "${ASCENDGEN_MODEL}")
    set(ASCENDGEN_LANGUAGES CXX)
elseif(NOT "$ENV{ASCEND_HOME_PATH}" STREQUAL "")
    set(ASCENDGEN_LANGUAGES ASC CXX)
    if(NOT ASCENDGEN_SOC)
        set(ASCENDGEN_SOC ascend910b)
    endif()
else()
    unset(ASCENDGEN_MODEL CACHE)
    unset(ASCENDGEN_SOC CACHE)
    message(FATAL_ERROR "There is nothing to build for. For a chip, load the CANN toolkit's environment (its "
        "set_env.sh sets ASCEND_HOME_PATH). For the CPU model, set ASCENDGEN_MODEL=ascend910b or ascend950.")
endif()

if(ASCENDGEN_SOC MATCHES "^(ascend910b|ascend910_93)$")
    set(ASCENDGEN_ARCH 2201)
elseif(ASCENDGEN_SOC STREQUAL "ascend950")
    set(ASCENDGEN_ARCH 3510)
else()
    set(unknown "${ASCENDGEN_SOC}")
    unset(ASCENDGEN_MODEL CACHE)
    unset(ASCENDGEN_SOC CACHE)
    message(FATAL_ERROR "ASCENDGEN_MODEL and ASCENDGEN_SOC take ascend910b, ascend910_93 or ascend950, not `${unknown}`.")
endif()

if(NOT ASCENDGEN_MODEL)
    set(CMAKE_ASC_ARCHITECTURES dav-${ASCENDGEN_ARCH})
    # The toolkit's package clears the flags of each build type, so optimisation is asked for below.
    find_package(ASC REQUIRED)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# __NPU_ARCH__ is defined only while device code is compiled, so host code tests this.
add_compile_definitions(ASCENDGEN_ARCH=${ASCENDGEN_ARCH})

# A shared library of .asc and .cpp sources.
function(ascendgen_library library)
    set(kernels "")
    set(host "")
    foreach(source IN LISTS ARGN)
        get_filename_component(source "${source}" ABSOLUTE)
        if(source MATCHES "\\.asc$")
            list(APPEND kernels "${source}")
        else()
            list(APPEND host "${source}")
        endif()
    endforeach()
    list(APPEND kernels "${ASCENDGEN_LAUNCH}/device.asc")
    add_library(${library} SHARED ${host} "${ASCENDGEN_LAUNCH}/invocation.cpp")
    set_target_properties(${library} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    if(ASCENDGEN_MODEL)
        ascendgen_for_model(${library} ${kernels})
    else()
        ascendgen_for_chip(${library} ${kernels})
    endif()
endfunction()

function(ascendgen_for_chip library)
    set(toolkit "$ENV{ASCEND_HOME_PATH}")
    target_sources(${library} PRIVATE ${ARGN})
    # CANN 9.1 derives --npu-arch from CMAKE_ASC_ARCHITECTURES, and earlier toolkits do not.
    target_compile_options(${library} PRIVATE
        $<$<COMPILE_LANGUAGE:ASC>:--npu-arch=${CMAKE_ASC_ARCHITECTURES}>
        $<$<COMPILE_LANGUAGE:ASC>:-DASCENDC_DUMP=0>
        $<$<NOT:$<CONFIG:Debug>>:-O3>)
    target_include_directories(${library} PUBLIC "${toolkit}/include")
    target_link_directories(${library} PUBLIC "${toolkit}/lib64")
    target_link_libraries(${library} PUBLIC ascendcl PRIVATE tiling_api register platform m dl)

    # bisheng adds the libraries that register kernels, so it links. It has to use the C++ library of the host's compiler.
    set_target_properties(${library} PROPERTIES LINKER_LANGUAGE ASC)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libgcc.a
        OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE)
    get_filename_component(libgcc "${libgcc}" REALPATH)
    if(libgcc MATCHES "^(.*)/lib(64)?/gcc/")
        target_compile_options(${library} PRIVATE "$<$<COMPILE_LANGUAGE:ASC>:--gcc-toolchain=${CMAKE_MATCH_1}>")
        target_link_options(${library} PRIVATE "--gcc-toolchain=${CMAKE_MATCH_1}")
    endif()

    file(STRINGS "${toolkit}/include/version/asc_devkit_version.h" numbers REGEX "define ASC_DEVKIT_M(AJ|IN)OR ")
    string(REGEX MATCHALL "[0-9]+" numbers "${numbers}")
    string(REPLACE ";" "." version "${numbers}")
    if(version VERSION_LESS 9.1)
        target_compile_definitions(${library} PRIVATE ASCENDGEN_BEFORE_CANN_9_1)
    endif()
endfunction()

# The command line that runs ascendgen, which the CPU model and the tests need. A build for a chip does not.
function(ascendgen_find_command result)
    find_program(ASCENDGEN_COMMAND ascendgen HINTS "$ENV{VIRTUAL_ENV}/bin")
    if(ASCENDGEN_PYTHON)
        set(${result} "${ASCENDGEN_PYTHON}" -m ascendgen PARENT_SCOPE)
    elseif(ASCENDGEN_COMMAND)
        set(${result} "${ASCENDGEN_COMMAND}" PARENT_SCOPE)
    else()
        set(${result} python3 -m ascendgen PARENT_SCOPE)
    endif()
endfunction()

function(ascendgen_for_model library)
    ascendgen_find_command(ascendgen)
    message(STATUS "Preparing the CPU model of ${ASCENDGEN_MODEL}; the first time, this compiles it")
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${library}_model")
    execute_process(
        COMMAND "${CMAKE_COMMAND}" -E env "CXX=${CMAKE_CXX_COMPILER}" ${ascendgen} model ${ASCENDGEN_MODEL} "${folder}" ${ARGN}
        RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "The CPU model comes with ascendgen, which could not prepare it. Put the `ascendgen` command "
            "on the PATH, or give -DASCENDGEN_PYTHON=<a Python that has ascendgen>.")
    endif()
    include("${folder}/model.cmake")
    ascendgen_link_model(${library} ${ARGN})
endfunction()

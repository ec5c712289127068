set(MODEL_FOLDER "${CMAKE_CURRENT_LIST_DIR}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${MODEL_DEPENDS})

# Adds the model to a library, with the kernel sources that were prepared, in the same order.
function(ascendgen_link_model library)
    target_sources(${library} PRIVATE ${MODEL_SOURCES})
    set_source_files_properties(${MODEL_SOURCES} PROPERTIES COMPILE_OPTIONS "${MODEL_OPTIONS}")
    target_include_directories(${library} PUBLIC ${MODEL_INCLUDE})
    target_compile_definitions(${library} PRIVATE ASCENDGEN_MODEL)

    set(place 0)
    foreach(source IN LISTS ARGN)
        set(kernel ${library}_kernel_${place})
        get_filename_component(beside "${source}" DIRECTORY)
        add_library(${kernel} OBJECT "${MODEL_FOLDER}/${place}.cpp")
        get_property(options SOURCE "${source}" PROPERTY COMPILE_OPTIONS)
        if("--cce-auto-sync=off" IN_LIST options)
            set(syncs false)
        else()
            set(syncs true)
        endif()
        list(FILTER options INCLUDE REGEX "^-[DU]")
        target_compile_options(${kernel} PRIVATE
            ${MODEL_KERNEL_OPTIONS} ${options} -DNPUSIM_AUTO_SYNC=${syncs} -fvisibility=hidden
            $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)  # objcopy leaves a unique symbol global
        target_include_directories(${kernel} PRIVATE "${beside}" ${MODEL_INCLUDE})
        # A chip's compiler keeps each file's device code apart, so two files may define classes of one name.
        set(apart "${MODEL_FOLDER}/${place}.o")
        add_custom_command(OUTPUT "${apart}"
            COMMAND "${CMAKE_OBJCOPY}" --remove-section=.group --localize-hidden $<TARGET_OBJECTS:${kernel}> "${apart}"
            DEPENDS ${kernel} $<TARGET_OBJECTS:${kernel}>
            COMMENT "" VERBATIM)
        target_sources(${library} PRIVATE "${apart}")
        math(EXPR place "${place} + 1")
    endforeach()
endfunction()

# libheddle.so: the simulator for other programs to embed. It exports what include/heddle declares.
add_library(heddle_headers INTERFACE)
target_include_directories(heddle_headers INTERFACE $<INSTALL_INTERFACE:include>
                                                    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

get_directory_property(targets DIRECTORY src BUILDSYSTEM_TARGETS)
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    list(APPEND layers ${target})
  endif()
endforeach()
file(GENERATE OUTPUT library.c CONTENT "typedef int made_of_the_layers;\n")
file(GENERATE OUTPUT library.map CONTENT "{ global: hd_*; local: *; };\n")
add_library(heddle_library SHARED ${PROJECT_BINARY_DIR}/library.c)
target_link_libraries(heddle_library PUBLIC heddle_headers
                      PRIVATE -Wl,--whole-archive ${layers} -Wl,--no-whole-archive)
target_link_options(heddle_library PRIVATE LINKER:--version-script=library.map)
set_target_properties(heddle_library PROPERTIES OUTPUT_NAME heddle EXPORT_NAME heddle
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(heddle_headers PROPERTIES EXPORT_NAME headers)

# hd_layer(NAME [LIBRARY...]) makes the static library hd_NAME from src/NAME/*.c.
function(hd_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.c)
  if(sources)
    add_library(hd_${name} STATIC ${sources})
    set(scope PUBLIC)
  else()
    add_library(hd_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(hd_${name} ${scope} ${PROJECT_SOURCE_DIR}/src
                             ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(hd_${name} ${scope} ${ARGN})
endfunction()

# hd_lane_build(NAME [FLAG...]) compiles the folders src/*/lanes once more, for one vector width.
function(hd_lane_build name)
  foreach(layer exec functional)
    set(target hd_${layer}_${name})
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${layer}/lanes/*.c)
    add_library(${target} OBJECT ${sources})
    target_link_libraries(${target} PRIVATE hd_isa)
    target_compile_definitions(${target} PRIVATE HD_SIMD_BUILD=${name})
    # With a sanitizer's checks in every loop, optimising takes minutes and vectorises nothing.
    string(COMPARE NOTEQUAL "${HEDDLE_SANITIZE}" "" sanitized)
    target_compile_options(${target} PRIVATE $<IF:${sanitized},-O0,-O3>
                                             -fopenmp-simd -fno-trapping-math ${ARGN})
    target_sources(hd_${layer} PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

# The layers, lowest first. Each may use only those above it here.
hd_layer(base PkgConfig::libxxhash PkgConfig::inih Found::iberty m Threads::Threads)
# base/cpus.c notes the process's CPUs before a program's OpenMP runtime can narrow them.
# Only one library in a process can start first, so any other sets HD_STARTS_LATE.
set(is_shared $<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>)
set(starts_first $<AND:${is_shared},$<NOT:$<BOOL:$<TARGET_PROPERTY:HD_STARTS_LATE>>>>)
target_link_options(hd_base INTERFACE $<${starts_first}:LINKER:-zinitfirst>)
hd_layer(plot hd_base)
hd_layer(stats hd_base)
hd_layer(config hd_stats)
hd_layer(isa hd_base)
hd_layer(msg hd_isa hd_config)
hd_layer(frontend/ptx/parse hd_base)
hd_layer(frontend/flow hd_isa)
hd_layer(frontend hd_frontend_flow hd_frontend_ptx_parse PkgConfig::libelf PkgConfig::libdw
         PkgConfig::msgpack m)
hd_layer(exec hd_isa hd_config m)
hd_layer(gpu/policy hd_exec hd_msg)
hd_layer(gpu/tlb hd_msg)
hd_layer(gpu/power hd_exec)
hd_layer(gpu/cu hd_gpu_power hd_gpu_tlb hd_gpu_policy)
hd_layer(gpu/memory hd_exec hd_gpu_tlb hd_gpu_policy)
hd_layer(functional hd_exec)
hd_layer(parallel hd_base PkgConfig::hwloc)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  target_link_libraries(hd_parallel PUBLIC OpenMP::OpenMP_C)
else() # parallel/openmp.c loads the runtime when it is needed
  target_compile_options(hd_parallel PRIVATE ${OpenMP_C_FLAGS})
endif()
hd_layer(gpu hd_gpu_cu hd_gpu_memory hd_parallel)
hd_layer(measure hd_gpu)
hd_layer(dump hd_gpu PkgConfig::libzstd)
hd_layer(sim hd_frontend hd_gpu hd_functional hd_measure hd_dump)
hd_layer(replay hd_sim PkgConfig::libzstd)
hd_layer(report hd_sim hd_plot PkgConfig::jansson)

if(HEDDLE_SANITIZE)
  foreach(layer base gpu_cu gpu_memory gpu parallel sim) # where the tests spend their time
    target_compile_options(hd_${layer} PRIVATE -O1)
  endforeach()
endif()

hd_lane_build(portable)
# The thread sanitizer cannot see masked vector accesses, so it gets only the portable lanes.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT HEDDLE_SANITIZE STREQUAL thread)
  foreach(layer exec functional gpu_cu)
    target_compile_definitions(hd_${layer} PRIVATE HD_AVX_LANES)
  endforeach()
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -mf16c)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    list(APPEND avx2_flags -mno-stv) # or it moves chains of scalar arithmetic to vector registers
  endif()
  hd_lane_build(avx2 ${avx2_flags})
  hd_lane_build(avx512 ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq
                -mprefer-vector-width=512)
endif()

add_subdirectory(config)
add_subdirectory(replay)
add_subdirectory(report)
add_subdirectory(launcher)
add_subdirectory(host)
add_subdirectory(api)
add_subdirectory(libraries)
add_subdirectory(cli)

# A thread may lack the stack to bind a call lazily, so none is bound so before base/stack.c has
# found it a spare one.
set_source_files_properties(base/stack.c PROPERTIES COMPILE_OPTIONS -fno-plt)

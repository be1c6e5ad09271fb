add_executable(hologram checks.c coding.c main.c scene.c optics.cu)
target_link_libraries(hologram PRIVATE gpuj2k::gpuj2k gpuj2k_imageio CUDA::cufft CUDA::cudart_static m)

target_compile_options(hologram PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)

add_test(NAME hologram COMMAND hologram --check)
set_tests_properties(hologram PROPERTIES SKIP_RETURN_CODE 77)

set(LLAMA_BUILD_COMMON OFF CACHE BOOL "" FORCE)

# For CI. The arithmetic is in ggml, which stays optimised; the rest takes longest to compile.
if(VINV_QUICK_BUILD AND PROJECT_NAME STREQUAL "llama.cpp")
  cmake_language(DEFER CALL target_compile_options llama PRIVATE -O0)
endif()

# rosidl writes one C++ file for each type, and parsing their common headers is most of a build.
function(parse_headers_once)
  set(prefix "${PROJECT_NAME}__rosidl_typesupport")
  set_target_properties(
    ${prefix}_cpp ${prefix}_fastrtps_c ${prefix}_fastrtps_cpp
    PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # This library's files specialise templates that others among them use, so cannot be joined.
  target_precompile_headers(
    ${prefix}_introspection_cpp PRIVATE <algorithm> <array> <memory> <string> <vector>)
endfunction()

cmake_language(DEFER CALL parse_headers_once)

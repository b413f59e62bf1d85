# Run with -P. Writes to OUTPUT a C string: a hash of the text SALT and of the files, relative to
# ROOT, that the file LIST names. A checkpoint holds structs as they lie in memory, so only a build
# with the same fingerprint may read it.
file(STRINGS ${LIST} files)
set(hashes "${SALT}")
foreach(file IN LISTS files)
  file(SHA256 ${ROOT}/${file} hash)
  string(APPEND hashes " ${hash}")
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 32 hash)
file(WRITE ${OUTPUT} "const char hd_source_fingerprint[] = \"${hash}\";\n")

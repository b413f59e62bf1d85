# Run with -P. Writes to OUTPUT the C table that holds each .ini file of the folder CONFIGS.
file(GLOB files ${CONFIGS}/*.ini)
set(texts "")
set(rows "")
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  string(MAKE_C_IDENTIFIER "text_${name}" text)
  file(STRINGS ${file} summary LIMIT_COUNT 1)
  string(REGEX REPLACE "^# " "" summary "${summary}")
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
  string(APPEND texts "static const unsigned char ${text}[] = {${bytes}};\n")
  string(APPEND rows
         "    {\"${name}\", \"${summary}\", (const char *)${text}, sizeof ${text}},\n")
endforeach()
list(LENGTH files count)
file(WRITE ${OUTPUT}
     "#include \"config/presets.h\"\n\n${texts}\nconst hd_preset hd_presets[] = {\n${rows}};\n"
     "const size_t hd_preset_count = ${count};\n")

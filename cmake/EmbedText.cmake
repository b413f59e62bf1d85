# Run with -P. Writes to OUTPUT a C file that defines the string NAME as the text of INPUT.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
file(WRITE ${OUTPUT} "const unsigned char ${NAME}[] = {${bytes}0};\n")

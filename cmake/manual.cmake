# cmake -DTGCC=program -DVERSION=0.1.0 -DOUTPUT=tgcc.1 -P manual.cmake
# Writes the man page around what `tgcc --help` prints, so that the two cannot differ.
execute_process(COMMAND ${TGCC} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)

string(REPLACE "\\" "\\e" help "${help}")
string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" help "${help}")
string(REGEX REPLACE "\n  (tgcc( [^ \n]+)+)  +" "\n.TP\n.B \\1\n" help "${help}")
string(REGEX REPLACE "\n  (--[a-z0-9-]+) ([^ \n]+) +" "\n.TP\n.BI \\1 \" \\2\"\n" help "${help}")
string(REGEX REPLACE "\n  (--[a-z0-9-]+) +" "\n.TP\n.B \\1\n" help "${help}")
string(REGEX REPLACE "\n\n(For [^\n]*):" "\n.SS \\1" help "${help}")
string(REGEX REPLACE "\n\nExit status: " "\n.SH EXIT STATUS\n" help "${help}")
string(REGEX REPLACE "\n\\.SS (.*)" "\n.SH OPTIONS\n.SS \\1" help "${help}")
string(REPLACE "\n\n.TP" "\n.TP" help "${help}")
string(REPLACE "\n\n" "\n.PP\n" help "${help}")
string(REPLACE "-" "\\-" help "${help}")
string(STRIP "${help}" help)

configure_file(${CMAKE_CURRENT_LIST_DIR}/package/tgcc.1.in ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT})

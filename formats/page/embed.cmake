# Makes one C string of a page and all that it refers to: cmake -DPAGE=in.html -DSYMBOL=name -DOUT=out.c -P embed.cmake
# The modules of a page become one script, without their imports, so their top-level names must all differ.
cmake_minimum_required(VERSION 3.22)

# Appends a module to `script`, after those that it imports, unless it is in `seen`.
function(add_module path)
  get_filename_component(path ${path} ABSOLUTE)
  if(path IN_LIST seen)
    return()
  endif()
  list(APPEND seen ${path})
  get_filename_component(folder ${path} DIRECTORY)
  file(READ ${path} text)
  while(text MATCHES "\nimport {[^}]*} from \"([^\"]+)\";")
    string(REPLACE "${CMAKE_MATCH_0}" "" text "${text}")
    add_module(${folder}/${CMAKE_MATCH_1})
  endwhile()
  set(script "${script}${text}\n" PARENT_SCOPE)
  set(seen ${seen} PARENT_SCOPE)
endfunction()

get_filename_component(folder ${PAGE} DIRECTORY)
file(READ ${PAGE} page)
while(page MATCHES "<!-- include ([^ ]+) -->")
  file(READ ${folder}/${CMAKE_MATCH_1} part)
  string(REPLACE "${CMAKE_MATCH_0}" "${part}" page "${page}")
endwhile()
while(page MATCHES "<link rel=\"stylesheet\" href=\"([^\"]+)\" />")
  file(READ ${folder}/${CMAKE_MATCH_1} style)
  string(REPLACE "${CMAKE_MATCH_0}" "<style>\n${style}</style>" page "${page}")
endwhile()
if(page MATCHES "<script type=\"module\" src=\"([^\"]+)\"></script>")
  set(element "${CMAKE_MATCH_0}")
  add_module(${folder}/${CMAKE_MATCH_1})
  string(REPLACE "${element}" "<script type=\"module\">\n${script}</script>" page "${page}")
endif()

string(HEX "${page}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(WRITE ${OUT} "#include \"base/str.h\"\n"
                  "static const unsigned char bytes[] = {${bytes}};\n"
                  "const pc_str ${SYMBOL} = {(const char *)bytes, sizeof bytes};\n")

/* Shortens demangled C++ and Rust names for people to read. Other names pass unchanged, and so does
 * one whose brackets do not pair up. The caller frees each result. */
#ifndef NMT_SYMBOLS_SHORT_NAME_H
#define NMT_SYMBOLS_SHORT_NAME_H

/* Without template arguments, ABI tags and the standard library's inline namespaces:
 * "std::vector<>::push_back(std::basic_string<> const&)". */
char *short_name_of(const char *function);

/* Also without parameters: "std::vector<>::push_back()". */
char *short_name_without_parameters(const char *function);

#endif

# Turns the plain comments of the public headers into Doxygen's.

# The opening comment describes the file.
1s|^// |/// @file\n/// |
1s|^/\* |/** @file\n * |
0,/^#/s|^//( .*)?$|///\1|

# In the C header, each comment describes what follows it, or what stands before it on its line.
/^\/\* NOLINT/d
s|^/\* |/** |
s|([^ ] +)/\* |\1/**< |

/* ccache can find an object by the command and the headers that it read last time. But the wrapper takes the
 * MPI library and the compiler from the environment, so that would be another library's object. Either of the
 * things below makes ccache look at the preprocessor's output instead: a mention of __TIME__, and a file that
 * is not there. */
#line 1 "ticc: no such file"

/* Stands in for libFuzzer in other builds: gives a target each file named. */
#include "tests/fuzz/fuzzing.h"

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        byte_array input = bytes_read(arguments[i]);
        LLVMFuzzerTestOneInput(input.data, input.size);
        bytes_free(&input);
    }
    return EXIT_SUCCESS;
}

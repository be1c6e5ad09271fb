/* openjp2-host PLUGIN EVENT MILLISECONDS: loads tests/openjp2/plugin.c, which brings libopenjp2
 * with it, and has it meet the event. Then it unloads the plugin, and does it all once more. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **words) {
    enum { ROUNDS = 2, UNLOADED_MICROSECONDS = 100000 };
    for (int round = 0; count == 4 && round < ROUNDS; round++) {
        void *plugin = dlopen(words[1], RTLD_NOW);
        if (!plugin) {
            fprintf(stderr, "%s\n", dlerror());
            return EXIT_FAILURE;
        }
        ((void (*)(const char *, long))dlsym(plugin, "meet"))(
            words[2], round ? 0 : strtol(words[3], NULL, 10));
        dlclose(plugin);
        usleep(UNLOADED_MICROSECONDS);
    }
    return count == 4 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* A plugin for QEMU's user mode, which prints how many instructions the guest ran. It is exact for one thread. Debian
 * ships no header for plugins, so the few functions are declared here. */
#include <stdint.h>
#include <stdio.h>

struct qemu_plugin_tb;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block, void (*callback)(unsigned, void *), int flags,
                                          void *context);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *context);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);

const int qemu_plugin_version = 1;

static unsigned long long instructions;

static void on_execution(unsigned processor, void *length)
{
    (void)processor;
    instructions += (uintptr_t)length;
}

static void on_translation(uint64_t id, struct qemu_plugin_tb *block)
{
    (void)id;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the context is all that a callback is given. */
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_execution, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t id, void *context)
{
    (void)id, (void)context;
    fprintf(stderr, "%llu\n", instructions);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    (void)info, (void)argc, (void)argv;
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}

// The same node from C++: a class owns its memory, and turns statuses into exceptions outside the callback.
#include <iostream>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include "main.h"

class Freezers
{
  public:
    explicit Freezers(size_t spare) : memory(FREEZERS_MEMORY + spare)
    {
        FreezersOptions options{};
        options.on_alarms = print;
        check(freezers_create(&node, memory.data(), memory.size(), &options));
    }
    Freezers(const Freezers &) = delete;
    Freezers &operator=(const Freezers &) = delete;

    void measure(int seconds, const std::string &freezer, double celsius)
    {
        FreezersReading reading{{freezer.data(), freezer.size()}, celsius};
        check(freezers_advance(node, seconds * INT64_C(1000000000)));
        check(freezers_push_readings(node, &reading));
    }

    void reset()
    {
        check(freezers_reset(node));
    }

  private:
    // No exception may pass through the node's own code.
    static void print(void *, const FreezersAlarm *alarm) noexcept
    {
        std::cout.write(alarm->freezer.bytes, static_cast<std::streamsize>(alarm->freezer.length));
        std::cout << (alarm->change.tag == FREEZERS_CHANGE_WARM ? " is warm\n" : " has recovered\n");
    }

    static void check(FreezersStatus status)
    {
        if (status == FREEZERS_OUT_OF_MEMORY)
            throw std::bad_alloc();
        if (status != FREEZERS_OK)
            throw std::runtime_error("the status " + std::to_string(status));
    }

    std::vector<char> memory;
    FreezersNode *node = nullptr;
};

int main()
try {
    Freezers freezers(4096);
    for (int seconds = 0; seconds <= 300; seconds += 10)
        try {
            freezers.measure(seconds, "dairy", seconds >= 60 && seconds < 180 ? -9 : -20);
        } catch (const std::bad_alloc &) {
            std::cout << "out of memory; starting afresh\n";
            freezers.reset();
        }
} catch (const std::bad_alloc &) {
    std::cout << "there is too little memory to start\n";
    return 1;
} catch (const std::exception &error) {
    std::cout << error.what() << '\n';
    return 1;
}

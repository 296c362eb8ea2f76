/* A bare link: `relay listen PORT` copies a connection to its output, and `relay dial PORT` its input to one. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int dial(const struct sockaddr_in *address)
{
    for (int attempt = 0; attempt < 500; attempt++, usleep(10000)) {
        int link = socket(AF_INET, SOCK_STREAM, 0);
        setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (connect(link, (const struct sockaddr *)address, sizeof *address) == 0)
            return link;
        close(link);
    }
    return -1;
}

static int await(const struct sockaddr_in *address)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr *)address, sizeof *address) != 0 || listen(listener, 1) != 0)
        return -1;
    return accept(listener, NULL, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct sockaddr_in address = {AF_INET, htons((uint16_t)atoi(argv[2])), {htonl(INADDR_LOOPBACK)}, {0}};
    int is_dialling = strcmp(argv[1], "dial") == 0;
    int from = is_dialling ? STDIN_FILENO : await(&address), to = is_dialling ? dial(&address) : STDOUT_FILENO;
    char bytes[4096];
    ssize_t size;
    while ((size = read(from, bytes, sizeof bytes)) > 0)
        if (write(to, bytes, (size_t)size) != size)
            return 1;
    return size < 0;
}

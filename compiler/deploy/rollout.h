/* A deployment as a service manager sees it: a service for each node, with the addresses, files and secrets that it
 * needs. Each writer below turns that into one system's files. The program's arena owns it. */
#pragma once

#include "compiler/deploy/holdings.h"

/* As `--to` names them. */
typedef enum { SYSTEM_SYSTEMD, SYSTEM_COMPOSE, SYSTEM_KUBERNETES } System;

typedef struct {
    System system;
    const char *folder;
    const char *state;    /* What each node gets as `--state`, or NULL for the default. */
    const char *registry; /* What the names of images start with, or NULL. */
    const char *target;   /* Overrides the catalog; or NULL. */
    StringList nodes;     /* The nodes or pools that this system runs; all, if there are none. */
} RolloutOptions;

typedef struct {
    const DeployedNode *node;
    const char *name; /* PROGRAM-NODE, fit for a host name. */
    Holdings holdings;
    StringList flags;     /* But for --keys and --instance. */
    unsigned port;        /* On which it takes links; 0 if it takes none, or a variable says where. */
    unsigned public_port; /* At which nodes that run elsewhere reach that; or 0. */
    unsigned metrics_port;
    bool listens, has_keys;
    bool is_finite; /* All the input that it depends on comes to an end. */
    double spool;   /* Bytes that its links may keep on disk. */
} Service;

typedef struct {
    Context *context;
    Arena *arena;
    RolloutOptions options;
    const char *name; /* The program's, fit for a host name. */
    const Deployment *deployment;
    VECTOR(Service) services;
} Rollout;

/* Changes the deployment's URIs, transports and linking to what the services need, so build it afterwards. NULL after
 * reporting errors. */
Rollout *rollout_create(Program *program, const Deployment *deployment, RolloutOptions options);

/* Of one process of a service: its name, fit for a host name; and its flags, given where it finds its keys. */
const char *service_process_name(const Rollout *rollout, const Service *service, size_t copy);
StringList service_flags(const Rollout *rollout, const Service *service, const char *instance, const char *keys);

/* Bytes that a container of it should be sure of, and may not exceed. The second is 0 if there is no limit. */
double service_memory(const Service *service);
double service_memory_limit(const Service *service);

/* Each writes to a folder that holds the built nodes and their keys, and gives the command that starts it all. */
const char *systemd_write(const Rollout *rollout);
const char *compose_write(const Rollout *rollout);
const char *kubernetes_write(const Rollout *rollout);

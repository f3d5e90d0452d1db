// Preloaded into the daemon, this stands between SQLite and the disk. It uses two
// things in the folder $FAULTY_DISK:
//
//   control   three int64s, which the test changes in place: how many writes and
//             syncs from now the next fault comes (0 never, -1 all), its errno,
//             and whether the call takes effect all the same
//   platter/  what a power cut would leave: only what was synced. As on Linux, the
//             writes of a failed sync stay readable, and no later sync stores them.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
  _Atomic int64_t countdown, error, takes_effect;
} *control;

// The daemon has one writer, so these need no lock.
static struct file {
  const char *name;
  size_t count;
  struct { off_t offset; size_t size; } unsynced[1 << 18];
} files[] = {{"/cutcard.db"}, {"/cutcard.db-wal"}};

static const char *in_folder(const char *a, const char *b) {
  static char path[PATH_MAX];
  snprintf(path, sizeof path, "%s%s%s", getenv("FAULTY_DISK"), a, b);
  return path;
}

__attribute__((constructor)) static void map_control(void) {
  control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, open(in_folder("/control", ""), O_RDWR), 0);
  if (control == MAP_FAILED) abort();
}

static struct file *named(const char *path) {
  const char *name = strrchr(path, '/');
  for (int i = 0; name && i < 2; i++)
    if (!strcmp(name, files[i].name)) return &files[i];
  return NULL;
}

static struct file *opened(int fd) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return readlink(link, path, sizeof path - 1) > 0 ? named(path) : NULL;
}

static int fails_now(void) {
  int64_t left = control->countdown;
  return left < 0 || (left > 0 && atomic_compare_exchange_strong(&control->countdown, &left, left - 1) && left == 1);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off_t offset) {
  struct file *file = opened(fd);
  int fails = file && fails_now();
  ssize_t written = fails && !control->takes_effect ? -1 : syscall(SYS_pwrite64, fd, data, size, offset);
  if (file && written > 0) {
    if (file->count == sizeof file->unsynced / sizeof *file->unsynced) abort();
    file->unsynced[file->count].offset = offset;
    file->unsynced[file->count++].size = written;
  }
  return fails ? (errno = control->error, -1) : written;
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) { return pwrite64(fd, data, size, offset); }

static void store(struct file *file, int fd) {
  static char data[1 << 16];
  struct stat now;
  int platter = open(in_folder("/platter", file->name), O_WRONLY | O_CREAT, 0600);
  for (size_t i = 0; i < file->count; i++) {
    ssize_t size = pread(fd, data, file->unsynced[i].size, file->unsynced[i].offset);
    if (size < 0 || syscall(SYS_pwrite64, platter, data, size, file->unsynced[i].offset) != size) abort();
  }
  if (fstat(fd, &now) || ftruncate(platter, now.st_size) || close(platter)) abort();
}

int fsync(int fd) {
  struct file *file = opened(fd);
  if (!file) return syscall(SYS_fsync, fd);
  int fails = fails_now();
  if (!fails || control->takes_effect) store(file, fd);
  file->count = 0;
  return fails ? (errno = control->error, -1) : 0;
}

int fdatasync(int fd) { return fsync(fd); }

int unlink(const char *path) {
  struct file *file = named(path);
  if (file) unlinkat(AT_FDCWD, in_folder("/platter", file->name), 0);
  return unlinkat(AT_FDCWD, path, 0);
}

/* The gpusort command: runs another with gpusort in every SQLite connection that it opens.
 *
 * LIBRARY_FOLDER is where the libraries are, from the folder that this program is in. */
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ext/engine/settings.h"
#include "ext/version.h"
#include "launcher/environment.h"
#include "launcher/tally.h"

#ifndef LIBRARY_FOLDER
#define LIBRARY_FOLDER ".."
#endif

/* As env and nice have them. */
enum { EXIT_OURS = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

static const char USAGE[] =
    "Usage: gpusort [OPTION]... COMMAND [ARGUMENT]...\n"
    "Runs COMMAND with its slow SQLite queries on the GPU, or on all CPU cores.\n"
    "Neither the program nor its SQL changes. For example: gpusort sqlite3 big.db\n"
    "\n"
    "  --report           at exit, print to standard error the statements that took the\n"
    "                     most time, where each ran, and why\n"
    "  --set NAME=VALUE   give every connection a setting, such as threads=4, backend=cpu,\n"
    "                     route=off or host_memory_limit=2GiB; may be repeated\n"
    "  --allow-control    let the program's SQL change settings, and call gpu_tune,\n"
    "                     gpu_preload and gpu_evict\n"
    "  --help             print this\n"
    "  --version          print the version\n"
    "\n"
    "The exit status is COMMAND's; or 125 if gpusort itself fails, 126 if COMMAND cannot\n"
    "be run, and 127 if it is not found.\n";

static _Noreturn __attribute__((format(printf, 2, 3))) void fail(int status, const char *format,
                                                                 ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("gpusort: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(status);
}

static void append_to_variable(const char *name, const char *separator, const char *text) {
  const char *before = getenv(name);
  char *value;
  bool has = before && *before;
  if (asprintf(&value, "%s%s%s", has ? before : "", has ? separator : "", text) < 0 ||
      setenv(name, value, 1) != 0)
    fail(EXIT_OURS, "out of memory");
  free(value);
}

static void add_setting(struct settings *settings, char *assignment) {
  struct status status;
  char *equals = strchr(assignment, '=');
  if (!equals)
    fail(EXIT_OURS, "--set needs NAME=VALUE, not '%s'", assignment);
  append_to_variable(VARIABLE_SETTINGS, "\n", assignment);
  *equals = '\0';
  int setting = setting_find(assignment, &status);
  if (setting < 0 || !setting_set(settings, setting, equals + 1, &status))
    fail(EXIT_OURS, "%s", status.message);
}

static void preload(void) {
  char *program = realpath("/proc/self/exe", NULL), *path = NULL, *library = NULL;
  if (!program ||
      asprintf(&path, "%s/" LIBRARY_FOLDER "/gpusort-preload.so", dirname(program)) < 0 ||
      !(library = realpath(path, NULL)))
    fail(EXIT_OURS, "cannot find %s: %s", path ? path : "its own file", strerror(errno));
  if (strpbrk(library, " :"))
    fail(EXIT_OURS,
         "LD_PRELOAD cannot hold a space or a colon, as in %s; install gpusort elsewhere", library);
  append_to_variable("LD_PRELOAD", ":", library);
  free(library);
  free(path);
  free(program);
}

static _Noreturn void become(char **command) {
  execvp(command[0], command);
  fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", command[0],
       strerror(errno));
}

/* The terminal sends its signals to both processes, so only those from another process are passed
 * on. */
static int wait_for(pid_t child, const sigset_t *signals) {
  int status = 0;
  for (siginfo_t sent; waitpid(child, &status, WNOHANG) == 0;)
    if (sigwaitinfo(signals, &sent) > 0 && sent.si_signo != SIGCHLD && sent.si_code <= 0 &&
        sent.si_pid != child)
      kill(child, sent.si_signo);
  return status;
}

static _Noreturn void end_as(int status) {
  if (WIFSIGNALED(status)) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(WTERMSIG(status));
  }
  exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status));
}

/* The tally's file has no name but this process's descriptor, so nothing is left behind. */
static _Noreturn void run_and_report(char **command) {
  static const int passed_on[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(),
           memfd_create("gpusort", MFD_CLOEXEC));
  struct tally *tally = tally_map(path, true);
  if (!tally || setenv(VARIABLE_REPORT, path, 1) != 0)
    fail(EXIT_OURS, "cannot keep a report: %s", strerror(errno));
  sigset_t signals, before;
  sigemptyset(&signals);
  for (size_t i = 0; i < LENGTH_OF(passed_on); i++)
    sigaddset(&signals, passed_on[i]);
  sigprocmask(SIG_BLOCK, &signals, &before);
  void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
  pid_t child = fork();
  if (child < 0)
    fail(EXIT_OURS, "cannot start %s: %s", command[0], strerror(errno));
  if (child == 0) {
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &before, NULL);
    become(command);
  }
  int status = wait_for(child, &signals);
  tally_print(tally, stderr);
  end_as(status);
}

int main(int count, char **arguments) {
  static const struct option options[] = {
      {"report", no_argument, NULL, 'r'},        {"set", required_argument, NULL, 's'},
      {"allow-control", no_argument, NULL, 'c'}, {"help", no_argument, NULL, 'h'},
      {"version", no_argument, NULL, 'v'},       {0}};
  struct settings settings;
  struct status status;
  bool reports = false;
  if (!settings_init(&settings, &status))
    fail(EXIT_OURS, "%s", status.message);
  unsetenv(VARIABLE_ALLOW_CONTROL);
  for (int option; (option = getopt_long(count, arguments, "+h", options, NULL)) != -1;) {
    if (option == 'h' || option == 'v')
      return fputs(option == 'h' ? USAGE : "gpusort " GPUSORT_VERSION "\n", stdout) < 0;
    if (option == '?')
      fail(EXIT_OURS, "try gpusort --help");
    if (option == 's')
      add_setting(&settings, optarg);
    if (option == 'c')
      append_to_variable(VARIABLE_ALLOW_CONTROL, "", "1");
    reports |= option == 'r';
  }
  if (optind == count)
    fail(EXIT_OURS, "needs a command to run, as in: gpusort sqlite3 big.db. Try gpusort --help");
  preload();
  if (reports)
    run_and_report(arguments + optind);
  become(arguments + optind);
}

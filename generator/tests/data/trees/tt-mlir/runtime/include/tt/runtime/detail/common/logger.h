#define LOG_ASSERT(condition, ...) static_cast<void>(condition)

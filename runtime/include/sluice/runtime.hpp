// The task runtime: tasks name their data and how they use it, and the runtime infers the order and moves the data.
#pragma once

#include <sluice/runtime/arrays.hpp>
#include <sluice/runtime/config.hpp>
#include <sluice/runtime/counters.hpp>
#include <sluice/runtime/data.hpp>
#include <sluice/runtime/error.hpp>
#include <sluice/runtime/memory.hpp>
#include <sluice/runtime/parallel.hpp>
#include <sluice/runtime/runtime.hpp>
#include <sluice/runtime/scope.hpp>
#include <sluice/runtime/task.hpp>
#include <sluice/runtime/task_graph.hpp>

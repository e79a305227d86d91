#include "core/engine.hpp"
namespace sluice::runtime::detail {
class Gpu {};
Fleet::Fleet(Engine& engine) : engine_(engine) {}
Fleet::~Fleet() = default;
void Fleet::start() {}
int Fleet::count() { return 0; }
void Fleet::require(int) { throw DeviceError("there is no GPU"); }
void Fleet::stop() noexcept {}
void Fleet::push(Job*) {}
void Fleet::wake(int) {}
Block Fleet::allocate(int, std::size_t) { throw DeviceError("there is no GPU"); }
std::string Fleet::name(int) { throw DeviceError("there is no GPU"); }
Node Fleet::locate(const void*) { return Node::host(); }
}  // namespace sluice::runtime::detail

#include "base/threads.h"

#include <fstream>

#include "support.h"

#ifdef __linux__  // other systems have no control groups, and may not allow their names
namespace harken {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

std::optional<double> quota_with(const std::string& groups, const Files& files) {
  const std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("harken-" + std::to_string(std::random_device()()));
  const auto write = [&](const std::string& name, const std::string& text) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  const std::optional<double> quota = cpu_quota(root);
  remove_all(root);
  return quota;
}

TEST_CASE("the CPU quota is the least of the process's control group and its parents") {
  CHECK(quota_with("0::/", {{"cpu.max", "250000 100000"}}) == 2.5);
  CHECK(quota_with("0::/", {{"cpu.max", "max 100000"}}) == std::nullopt);
  CHECK(quota_with("", {}) == std::nullopt);
  CHECK(quota_with("0::/a/b:c", {{"a/cpu.max", "100000 50000"},
                                 {"a/b:c/cpu.max", "300000 100000"},
                                 {"other/cpu.max", "100000 100000"}}) == 2);

  const std::string first_version = "5:cpuset:/x\n4:cpu,cpuacct:/docker/x";
  const Files::value_type period{"cpu/cpu.cfs_period_us", "100000"};
  CHECK(quota_with(first_version, {{"cpu/cpu.cfs_quota_us", "50000"}, period}) == 0.5);
  CHECK(quota_with(first_version, {{"cpu/cpu.cfs_quota_us", "-1"}, period}) == std::nullopt);
}

}  // namespace
}  // namespace harken
#endif

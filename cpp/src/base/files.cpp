#include "base/files.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <random>

#include "base/error.h"

namespace harken {
namespace {

#ifdef _WIN32
void* map(const std::filesystem::path& path, size_t size) {
  HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING,
                            FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) return nullptr;
  HANDLE mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  CloseHandle(file);
  if (mapping == nullptr) return nullptr;
  void* data = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size);
  CloseHandle(mapping);
  return data;
}

void unmap(void* data, size_t /*size*/) { UnmapViewOfFile(data); }

// Unlocking pages that are not locked removes them from the working set.
void release_pages(void* data, size_t size) { VirtualUnlock(data, size); }
#else
void* map(const std::filesystem::path& path, size_t size) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return data == MAP_FAILED ? nullptr : data;
}

void unmap(void* data, size_t size) { munmap(data, size); }

void release_pages(void* data, size_t size) { madvise(data, size, MADV_DONTNEED); }
#endif

}  // namespace

std::string display(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code failure;
  size_ = std::filesystem::file_size(path, failure);
  if (!failure && size_ > 0) data_ = static_cast<std::byte*>(map(path, size_));
  if (data_ == nullptr) {
    throw Error(ErrorKind::model, display(path) + " is missing, empty or unreadable");
  }
}

MappedFile::~MappedFile() { unmap(data_, size_); }

void MappedFile::release(size_t size) const { release_pages(data_, size); }

TemporaryFolder::TemporaryFolder() {
  do {
    path_ = std::filesystem::temp_directory_path() /
            ("harken-" + std::to_string(std::random_device()()));
  } while (!std::filesystem::create_directory(path_));
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code failure;
  std::filesystem::remove_all(path_, failure);
}

}  // namespace harken

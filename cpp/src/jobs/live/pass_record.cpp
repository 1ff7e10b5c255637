#include "jobs/live/pass_record.h"

#include <algorithm>

#include "base/process.h"
#include "text/words.h"

namespace harken {

PassRecord::PassRecord(Profiler& profiler, double heard, double waiting)
    : profiler_(profiler),
      is_recorded_(profiler.on()),
      fed_(heard + waiting),
      cpu_wait_(is_recorded_ ? cpu_wait_seconds() : 0) {
  if (is_recorded_) profiler.sample("backlog (s) of " + current_call(), waiting);
}

void PassRecord::finish(const Update& update, std::vector<Word>& shown) {
  profiler_.observe("stream_lag", update.lag);
  if (!is_recorded_) return;
  Profile::Pass pass;
  pass.span.duration = seconds_between(start_, Clock::now());
  pass.span.call = current_call();
  pass.cpu_wait = std::max(0.0, cpu_wait_seconds() - cpu_wait_);
  pass.fed = fed_;
  pass.heard = update.time;
  size_t place = 0;
  for (const std::vector<Word>* words : {&update.confirmed, &update.hypothesis}) {
    for (const Word& word : *words) {
      const bool is_new =
          place >= shown.size() || spelling(shown[place].text) != spelling(word.text);
      if (is_new) pass.shown.push_back({word.text, word.end});
      ++place;
    }
  }
  for (const Word& word : update.confirmed) pass.confirmed.push_back({word.text, word.end});
  shown = update.hypothesis;
  profiler_.sample("backlog (s) of " + pass.span.call, update.lag);
  profiler_.add(std::move(pass), start_);
}

}  // namespace harken

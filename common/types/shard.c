#include "common/types/shard.h"

#include "common/types/decimal.h"
#include "common/types/error.h"
#include "common/types/job.h"

gboolean flow_shard_parse(const char *text, FlowShard *shard, GError **error) {
  *shard = (FlowShard){0, 1};
  if (!text)
    return TRUE;
  if (g_str_equal(text, "auto")) {
    *shard = (FlowShard){flow_job()->rank, flow_job()->size};
    return flow_job_check(error);
  }
  const char *slash = strchr(text, '/');
  guint64 index = 0;
  guint64 count = 0;
  if (!slash || !flow_decimal_parse(text, slash - text, &index) ||
      !flow_decimal_parse_within(slash + 1, 1, G_MAXINT, &count))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "shard is '%s', but must be auto, for this rank's, or like 2/8, for the third of eight.", text);
  if (index >= count)
    return flow_fail(error, FLOW_ERROR_SETTING, "shard is %s, but shards are counted from 0, so the last is %u/%u.",
                     text, (guint)count - 1, (guint)count);
  *shard = (FlowShard){(guint)index, (guint)count};
  return TRUE;
}

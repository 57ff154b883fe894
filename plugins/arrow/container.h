/* C++ only: what the readers of the three containers share. */
#pragma once

#include "plugins/arrow/guard.h"
#include "plugins/arrow/source.h"

#include <arrow/io/type_fwd.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>

constexpr int64_t MEBIBYTE = 1 << 20;

struct FlowArrowSource {
  /* Where a record batch or a row group lies, as seen from a share. */
  enum class Side : uint8_t { PASSED, EARLIER, WITHIN, LATER };

  FlowInput *input = nullptr;
  FlowFile *file = nullptr;
  const FlowHost *host = nullptr;
  FlowArrowCallback callback;
  double progress = 0;

  const FlowShare *share = nullptr;
  bool gives_earlier = false;
  int64_t rows_placed = 0, rows_passed = 0;

  ArrowSchema schema = {};
  std::vector<std::string> descriptions;
  std::vector<int> selected;
  arrow::ArrayDataVector checked_dictionaries;

  virtual ~FlowArrowSource() { release_schema(); }
  virtual arrow::Result<FlowArrowEvent> next(FlowArrowChunk **chunk) = 0;

protected:
  /* Arrow's default keeps tens of megabytes more, is no faster here, and hides its blocks from the sanitisers. */
  static arrow::MemoryPool *pool() { return arrow::system_memory_pool(); }
  static bool is_wanted(Side side) { return side == Side::EARLIER || side == Side::WITHIN; }

  std::shared_ptr<arrow::io::RandomAccessFile> open_file();
  /* For each record batch or row group in turn. */
  arrow::Result<Side> place(int64_t rows);
  arrow::Result<FlowArrowEvent> give_schema(const arrow::Schema &found);
  arrow::Result<FlowArrowEvent> give_chunk(const arrow::RecordBatch &batch, bool has_all_columns, Side side,
                                           FlowArrowChunk **chunk);

private:
  void release_schema();
  arrow::Status export_column(const std::shared_ptr<arrow::ArrayData> &data, guint index, FlowArrowChunk *chunk);
};

/* Each is null if memory is out. */
FlowArrowSource *flow_arrow_stream_source_new();
FlowArrowSource *flow_arrow_file_source_new();
FlowArrowSource *flow_arrow_parquet_source_new();

#include "plugins/arrow/source.h"

#include "plugins/arrow/container.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

using arrow::Result;
using arrow::Status;
using std::shared_ptr;

namespace {

/* Arrow makes reads at an offset out of Seek and Read, under a lock. */
class File : public arrow::io::RandomAccessFile {
public:
  File(FlowArrowSource *source, arrow::MemoryPool *pool)
      : source_(source), pool_(pool), size_(static_cast<int64_t>(source->file->size)) {}

  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return position_; }
  Result<int64_t> GetSize() override { return size_; }

  Status Seek(int64_t position) override {
    position_ = std::clamp<int64_t>(position, 0, size_);
    return position_ == position ? Status::OK() : Status::Invalid("an offset lies outside the file");
  }

  Result<int64_t> Read(int64_t size, void *target) override {
    size = std::clamp<int64_t>(size, 0, size_ - position_);
    ARROW_RETURN_NOT_OK(source_->callback.run([&](GError **error) {
      return size == 0 || flow_file_read_in_parallel(source_->file, source_->host, position_,
                                                     static_cast<guint8 *>(target), size, error);
    }));
    position_ += size;
    return size;
  }

  Result<shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(std::clamp<int64_t>(size, 0, size_ - position_), pool_));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

private:
  FlowArrowSource *source_;
  arrow::MemoryPool *pool_;
  int64_t size_, position_ = 0;
};

} // namespace

shared_ptr<arrow::io::RandomAccessFile> FlowArrowSource::open_file() {
  return std::make_shared<File>(this, pool());
}

void FlowArrowSource::release_schema() {
  if (schema.release)
    schema.release(&schema);
}

Result<FlowArrowEvent> FlowArrowSource::give_schema(const arrow::Schema &found) {
  release_schema();
  ARROW_RETURN_NOT_OK(arrow::ExportSchema(found, &schema));
  descriptions.clear();
  for (const auto &field : found.fields())
    descriptions.push_back(field->type()->ToString());
  selected.clear();
  selected.reserve(descriptions.size());
  checked_dictionaries.assign(descriptions.size(), nullptr);
  return FLOW_ARROW_SCHEMA;
}

/* By its middle row, shards are more even than by its first. */
Result<FlowArrowSource::Side> FlowArrowSource::place(int64_t rows) {
  if (!share)
    return Side::WITHIN;
  auto middle = static_cast<guint64>(rows_placed) + static_cast<guint64>(rows / 2);
  if (rows < 0 || __builtin_add_overflow(rows_placed, rows, &rows_placed))
    return Status::Invalid("a batch has an impossible length");
  if (middle >= share->begin)
    return middle < share->end ? Side::WITHIN : Side::LATER;
  rows_passed += gives_earlier ? 0 : rows;
  return gives_earlier ? Side::EARLIER : Side::PASSED;
}

/* Checks an array as its layout alone, since faults in single values are for `on-error` to decide. */
static Status check_layout(const arrow::ArrayData &data) {
  shared_ptr<arrow::ArrayData> plain = data.Copy();
  plain->dictionary = nullptr;
  if (plain->type->id() == arrow::Type::EXTENSION)
    plain->type = static_cast<const arrow::ExtensionType &>(*plain->type).storage_type();
  switch (plain->type->id()) {
  case arrow::Type::STRING: plain->type = arrow::binary(); break;
  case arrow::Type::LARGE_STRING: plain->type = arrow::large_binary(); break;
  case arrow::Type::STRING_VIEW: plain->type = arrow::binary_view(); break;
  case arrow::Type::DATE64: plain->type = arrow::int64(); break;
  case arrow::Type::DICTIONARY:
    plain->type = static_cast<const arrow::DictionaryType &>(*plain->type).index_type();
    break;
  default: break;
  }
  return arrow::MakeArray(plain)->ValidateFull();
}

Status FlowArrowSource::export_column(const shared_ptr<arrow::ArrayData> &data, guint index, FlowArrowChunk *chunk) {
  if (data->length != chunk->rows)
    return Status::Invalid("the columns of a batch differ in length");
  ARROW_RETURN_NOT_OK(check_layout(*data));
  if (data->dictionary && data->dictionary != checked_dictionaries[index])
    ARROW_RETURN_NOT_OK(check_layout(*data->dictionary));
  checked_dictionaries[index] = data->dictionary;
  return arrow::ExportArray(*arrow::MakeArray(data), &chunk->columns[index]);
}

Result<FlowArrowEvent> FlowArrowSource::give_chunk(const arrow::RecordBatch &batch, bool has_all_columns, Side side,
                                                   FlowArrowChunk **chunk) {
  if (batch.num_rows() < 0)
    return Status::Invalid("a batch has a negative length");
  auto n_columns = static_cast<guint>(selected.size());
  int64_t bytes = arrow::util::TotalBufferSize(batch);
  *chunk = flow_arrow_chunk_new(batch.num_rows(), bytes, n_columns);
  for (guint i = 0; i < n_columns; i++)
    ARROW_RETURN_NOT_OK(export_column(batch.column_data().at(has_all_columns ? selected[i] : i), i, *chunk));
  return side == Side::EARLIER ? FLOW_ARROW_EARLIER_CHUNK : FLOW_ARROW_CHUNK;
}

FlowArrowSource *flow_arrow_source_new(FlowArrowContainer container, FlowInput *input, FlowFile *file,
                                       const FlowHost *host, GError **error) {
  FlowArrowSource *source = nullptr;
  switch (container) {
  case FLOW_ARROW_STREAM: source = flow_arrow_stream_source_new(); break;
  case FLOW_ARROW_FILE: source = flow_arrow_file_source_new(); break;
  case FLOW_ARROW_PARQUET: source = flow_arrow_parquet_source_new(); break;
  }
  if (!source) {
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory.");
    return nullptr;
  }
  source->input = input;
  source->file = file;
  source->host = host;
  return source;
}

void flow_arrow_source_free(FlowArrowSource *source) {
  delete source;
}

FlowArrowEvent flow_arrow_source_next(FlowArrowSource *source, FlowArrowChunk **chunk, GError **error) {
  FlowArrowEvent event = FLOW_ARROW_FAILED;
  *chunk = nullptr;
  Status status = flow_arrow_guard([&] { return source->next(chunk).Value(&event); });
  if (status.ok())
    return event;
  if (*chunk)
    flow_arrow_chunk_unref(*chunk);
  *chunk = nullptr;
  const char *complaint = status.IsOutOfMemory()      ? "is damaged, or needs more memory than there is"
                          : status.IsNotImplemented() ? "is damaged, or needs what this build of Arrow lacks"
                                                      : "is damaged or cut short";
  if (!source->callback.report(error))
    flow_arrow_fail(error, FLOW_ERROR_DATA, flow_input_subject(source->input), complaint, status);
  return FLOW_ARROW_FAILED;
}

double flow_arrow_source_progress(const FlowArrowSource *source) {
  return source->progress;
}

const ArrowSchema *flow_arrow_source_schema(const FlowArrowSource *source) {
  return &source->schema;
}

const char *flow_arrow_source_describe(const FlowArrowSource *source, guint column) {
  return source->descriptions[column].c_str();
}

/* There is room for every column, so this does not throw. */
void flow_arrow_source_select(FlowArrowSource *source, guint column) {
  source->selected.push_back(static_cast<int>(column));
}

void flow_arrow_source_narrow(FlowArrowSource *source, const FlowShare *share, gboolean gives_earlier) {
  source->share = share;
  source->gives_earlier = gives_earlier;
}

gint64 flow_arrow_source_take_passed(FlowArrowSource *source) {
  return std::exchange(source->rows_passed, 0);
}

#include "plugins/arrow/sink.h"

#include "plugins/arrow/guard.h"

#include <arrow/array/array_base.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

using arrow::Result;
using arrow::Status;
using std::shared_ptr;

namespace {

/* A row group is kept, encoded, until it is whole. */
constexpr int64_t GROUP_ROWS = 1 << 20;
constexpr int64_t GROUP_BYTES = 128 << 20;

/* Gathers Arrow's many small writes. */
class Output : public arrow::io::OutputStream {
public:
  FlowArrowCallback callback;

  explicit Output(FlowTarget *target) : target_(target) {}

  Status Close() override { return Flush(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return position_; }

  using arrow::io::OutputStream::Write;
  Status Write(const void *data, int64_t size) override {
    constexpr size_t ENOUGH = 1 << 16;
    position_ += size;
    if (static_cast<size_t>(size) >= ENOUGH) {
      ARROW_RETURN_NOT_OK(Flush());
      return send(data, size);
    }
    gathered_.append(static_cast<const char *>(data), size);
    return gathered_.size() >= ENOUGH ? Flush() : Status::OK();
  }

  Status Flush() override {
    Status status = send(gathered_.data(), gathered_.size());
    gathered_.clear();
    return status;
  }

private:
  FlowTarget *target_;
  std::string gathered_;
  int64_t position_ = 0;

  Status send(const void *data, size_t size) {
    return callback.run([&](GError **error) { return flow_target_write(target_, data, size, error); });
  }
};

shared_ptr<arrow::DataType> to_arrow(FlowType type) {
  switch (type) {
  case FLOW_TYPE_BOOL: return arrow::boolean();
  case FLOW_TYPE_I8: return arrow::int8();
  case FLOW_TYPE_I16: return arrow::int16();
  case FLOW_TYPE_I32: return arrow::int32();
  case FLOW_TYPE_I64: return arrow::int64();
  case FLOW_TYPE_U8: return arrow::uint8();
  case FLOW_TYPE_U16: return arrow::uint16();
  case FLOW_TYPE_U32: return arrow::uint32();
  case FLOW_TYPE_U64: return arrow::uint64();
  case FLOW_TYPE_F32: return arrow::float32();
  case FLOW_TYPE_F64: return arrow::float64();
  case FLOW_TYPE_TIMESTAMP: return arrow::timestamp(arrow::TimeUnit::NANO, "UTC");
  case FLOW_TYPE_STRING: return arrow::utf8();
  case FLOW_N_TYPES: break;
  }
  g_assert_not_reached();
}

shared_ptr<arrow::Buffer> borrow(const GByteArray *bytes) {
  return std::make_shared<arrow::Buffer>(bytes->data, bytes->len);
}

} // namespace

struct FlowArrowSink {
  FlowArrowContainer container;
  shared_ptr<Output> output;
  shared_ptr<arrow::Schema> schema;
  shared_ptr<arrow::ipc::RecordBatchWriter> ipc;
  std::unique_ptr<parquet::arrow::FileWriter> parquet;
  int64_t group_rows = 0, group_bytes = 0;

  Status open(const FlowSchema *columns, FlowTarget *target, const FlowHost *host) {
    output = std::make_shared<Output>(target);
    arrow::FieldVector fields;
    for (guint i = 0; i < columns->n_fields; i++)
      fields.push_back(arrow::field(columns->fields[i].name, to_arrow(columns->fields[i].type)));
    schema = arrow::schema(fields);
    if (container == FLOW_ARROW_STREAM)
      return arrow::ipc::MakeStreamWriter(output, schema).Value(&ipc);
    if (container == FLOW_ARROW_FILE)
      return arrow::ipc::MakeFileWriter(output, schema).Value(&ipc);
    parquet::WriterProperties::Builder properties;
    /* The first version that has nanoseconds. */
    properties.version(parquet::ParquetVersion::PARQUET_2_6);
    properties.memory_pool(arrow::system_memory_pool());
    properties.compression(parquet::Compression::SNAPPY)->enable_page_checksum();
    auto conversion = parquet::ArrowWriterProperties::Builder().set_use_threads(host->threads > 1)->build();
    return parquet::arrow::FileWriter::Open(*schema, arrow::system_memory_pool(), output, properties.build(),
                                            conversion)
        .Value(&parquet);
  }

  Status add_to_row_group(const arrow::RecordBatch &batch) {
    if (group_rows + batch.num_rows() > GROUP_ROWS || group_bytes >= GROUP_BYTES) {
      ARROW_RETURN_NOT_OK(parquet->NewBufferedRowGroup());
      group_rows = group_bytes = 0;
    }
    group_rows += batch.num_rows();
    group_bytes += arrow::util::TotalBufferSize(batch);
    return parquet->WriteRecordBatch(batch);
  }

  Status write(const FlowArrowBuffers *columns, gint64 rows) {
    arrow::ArrayDataVector arrays;
    for (const auto &field : schema->fields()) {
      const FlowArrowBuffers &column = columns[arrays.size()];
      arrow::BufferVector buffers = {column.nulls ? borrow(column.validity) : nullptr, borrow(column.values)};
      if (field->type()->id() == arrow::Type::STRING)
        buffers.push_back(borrow(column.text));
      arrays.push_back(arrow::ArrayData::Make(field->type(), rows, buffers, column.nulls));
    }
    auto batch = arrow::RecordBatch::Make(schema, rows, arrays);
    /* A string here may hold any bytes, but one of Arrow's only UTF-8. */
    ARROW_RETURN_NOT_OK(batch->ValidateFull());
    if (parquet)
      return add_to_row_group(*batch);
    ARROW_RETURN_NOT_OK(ipc->WriteRecordBatch(*batch));
    return container == FLOW_ARROW_STREAM ? output->Flush() : Status::OK();
  }

  Status finish() {
    ARROW_RETURN_NOT_OK(parquet ? parquet->Close() : ipc->Close());
    return output->Flush();
  }
};

template <typename Work> static gboolean attempt(FlowArrowSink *sink, GError **error, Work work) {
  Status status = flow_arrow_guard(work);
  if (sink->output && sink->output->callback.report(error))
    return FALSE;
  return status.ok() ||
         flow_arrow_fail(error, FLOW_ERROR_WRITE, sink->container == FLOW_ARROW_PARQUET ? "Parquet" : "Arrow",
                         "cannot be written", status);
}

FlowArrowSink *flow_arrow_sink_new(FlowArrowContainer container, const FlowSchema *schema, FlowTarget *target,
                                   const FlowHost *host, GError **error) {
  auto *sink = new (std::nothrow) FlowArrowSink;
  if (!sink) {
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory.");
    return nullptr;
  }
  sink->container = container;
  if (attempt(sink, error, [&] { return sink->open(schema, target, host); }))
    return sink;
  flow_arrow_sink_free(sink);
  return nullptr;
}

void flow_arrow_sink_free(FlowArrowSink *sink) {
  /* Parquet's destructor writes a footer, which would make half a table look whole. */
  if (sink->output)
    sink->output->callback.stop();
  delete sink;
}

gboolean flow_arrow_sink_write(FlowArrowSink *sink, const FlowArrowBuffers *columns, gint64 rows, GError **error) {
  return attempt(sink, error, [&] { return sink->write(columns, rows); });
}

gboolean flow_arrow_sink_finish(FlowArrowSink *sink, GError **error) {
  return attempt(sink, error, [&] { return sink->finish(); });
}

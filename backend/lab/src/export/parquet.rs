//! A table as a Parquet file: text as UTF-8, counts as 64-bit integers, and the rest as nullable doubles.

use anyhow::{Context, Result};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::{properties::WriterProperties, writer::SerializedFileWriter};
use parquet::schema::types::Type;
use routescope_shared::table::{Cell, Table};
use std::sync::Arc;

pub fn encode(table: &Table) -> Result<Vec<u8>> {
    let physical = |column: usize| match table.rows.first().map(|row| &row[column]) {
        None | Some(Cell::Text(_)) => Physical::BYTE_ARRAY,
        Some(Cell::Count(_)) => Physical::INT64,
        Some(Cell::Number(_) | Cell::Share(_)) => Physical::DOUBLE,
    };
    let field = |(column, name): (usize, &String)| {
        let field =
            Type::primitive_type_builder(name, physical(column)).with_repetition(Repetition::OPTIONAL);
        Ok(Arc::new(field.with_logical_type(table.is_text(column).then_some(LogicalType::String)).build()?))
    };
    let fields = table.columns.iter().enumerate().map(field).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("table").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into())?;

    let mut rows = file.next_row_group()?;
    for column in 0..table.columns.len() {
        let cells = || table.rows.iter().map(|row| &row[column]);
        let numbers: Vec<f64> = cells().filter_map(Cell::number).collect();
        let is_present: Vec<i16> =
            cells().map(|cell| (table.is_text(column) || cell.number().is_some()).into()).collect();
        let (mut writer, levels) =
            (rows.next_column()?.context("the schema has every column")?, Some(&is_present[..]));
        match physical(column) {
            Physical::BYTE_ARRAY => {
                let texts: Vec<ByteArray> =
                    cells().map(|cell| cell.to_string().into_bytes().into()).collect();
                writer.typed::<ByteArrayType>().write_batch(&texts, levels, None)
            }
            Physical::INT64 => writer.typed::<Int64Type>().write_batch(
                &Vec::from_iter(numbers.iter().map(|&own| own as i64)),
                levels,
                None,
            ),
            _ => writer.typed::<DoubleType>().write_batch(&numbers, levels, None),
        }?;
        writer.close()?;
    }
    rows.close()?;
    Ok(file.into_inner()?)
}

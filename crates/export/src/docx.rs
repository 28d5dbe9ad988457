//! The methods section and APA-style tables, as a Word document.

use std::io::{self, Cursor, Write};

use docx_rs::{
    AlignmentType, BreakType, Docx, LineSpacing, PageMargin, Paragraph, Run, RunFonts, Style,
    StyleType, Table, TableCell, TableCellBorder, TableCellBorderPosition, TableCellBorders,
    TableCellMargins, TableLayoutType, TableRow, VAlignType, WidthType,
};
use report::View;
use report::exhibits::{self, Exhibit};
use report::methods::{self, Passage};

use crate::layout::{SYMBOLS, fit, printable, spanner};

/// Word measures in twentieths of a point, and fonts in half points.
fn twips(points: f64) -> usize {
    (20.0 * points) as usize
}

fn run(text: &str, points: f64) -> Run {
    let text = printable(text);
    let mut lines = text.split('\n');
    let first = Run::new()
        .size((2.0 * points) as usize)
        .add_text(lines.next().unwrap_or_default());
    lines.fold(first, |run, line| {
        run.add_break(BreakType::TextWrapping).add_text(line)
    })
}

fn paragraph(run: Run, before: u32, after: u32) -> Paragraph {
    Paragraph::new()
        .add_run(run)
        .line_spacing(LineSpacing::new().before(20 * before).after(20 * after))
}

fn font(name: &str) -> RunFonts {
    RunFonts::new().ascii(name).hi_ansi(name).cs(name)
}

/// Writes the document.
pub fn docx(view: &View, file: &mut impl Write) -> io::Result<()> {
    let heading = |level: usize, text: &str| {
        paragraph(run(text, 12.0).bold(), 12, 6)
            .style(&format!("Heading{level}"))
            .keep_next(true)
    };
    let mut document = Docx::new()
        .default_fonts(font("Times New Roman"))
        .page_margin(
            PageMargin::new()
                .top(1440)
                .bottom(1440)
                .left(1440)
                .right(1440),
        );
    for level in [1, 2] {
        document = document.add_style(
            Style::new(format!("Heading{level}"), StyleType::Paragraph)
                .name(format!("Heading {level}"))
                .outline_lvl(level - 1),
        );
    }
    document = document.add_paragraph(heading(1, &view.study.title).align(AlignmentType::Center));
    for (number, exhibit) in (1..).zip(exhibits::all(view)) {
        document = document
            .add_paragraph(
                paragraph(run(&format!("Table {number}"), 12.0).bold(), 18, 4).keep_next(true),
            )
            .add_paragraph(paragraph(run(exhibit.title, 12.0).italic(), 0, 6).keep_next(true))
            .add_table(table(&exhibit))
            .add_paragraph(
                paragraph(run("Note. ", 10.0).italic(), 4, 6).add_run(run(&exhibit.note, 10.0)),
            );
    }
    document = document.add_paragraph(
        heading(1, "Method")
            .align(AlignmentType::Center)
            .page_break_before(true),
    );
    for passage in methods::all(view) {
        document = document.add_paragraph(match passage {
            Passage::Heading(text) => heading(2, text),
            Passage::Paragraph(text) => paragraph(run(&text, 12.0), 0, 8),
            Passage::Verbatim(text) => paragraph(run(&text, 9.0).fonts(font("Courier New")), 0, 10)
                .indent(Some(360), None, None, None),
        });
    }
    let mut bytes = Cursor::new(Vec::new());
    let mut parts = document.build();
    // The library cannot mark a row to repeat on each page, so the heading rows carry another mark until here.
    parts.document = String::from_utf8_lossy(&parts.document)
        .replace("<w:cantSplit />", "<w:cantSplit /><w:tblHeader />")
        .into_bytes();
    parts.pack(&mut bytes).map_err(io::Error::other)?;
    file.write_all(bytes.get_ref())
}

/// APA rules a table above and below its headings and at its foot, and nowhere else.
fn table(exhibit: &Exhibit) -> Table {
    let (size, widths) = fit(exhibit);
    let total = widths.iter().sum();
    let cell =
        |text: Run, numeric: bool, width: f64, stays: bool, rules: &[TableCellBorderPosition]| {
            let borders = rules
                .iter()
                .fold(TableCellBorders::with_empty(), |borders, side| {
                    borders.set(TableCellBorder::new(side.clone()).size(6))
                });
            let text = paragraph(text, 1, 1)
                .align(if numeric {
                    AlignmentType::Right
                } else {
                    AlignmentType::Left
                })
                .keep_next(stays);
            TableCell::new()
                .add_paragraph(text)
                .width(twips(width), WidthType::Dxa)
                .set_borders(borders)
        };
    let columns = || exhibit.columns.iter().zip(&widths);
    let headings = columns().map(|(column, width)| {
        let text = if SYMBOLS.contains(&column.name) {
            run(column.name, size).italic()
        } else {
            run(column.name, size)
        };
        cell(
            text,
            column.numeric,
            *width,
            true,
            &[
                TableCellBorderPosition::Top,
                TableCellBorderPosition::Bottom,
            ],
        )
        .vertical_align(VAlignType::Bottom)
    });
    let mut rows = vec![TableRow::new(headings.collect()).cant_split()];
    let mut left: usize = exhibit.blocks.iter().map(|block| block.rows.len()).sum();
    for block in &exhibit.blocks {
        rows.extend(spanner(block).map(|text| {
            TableRow::new(vec![
                cell(run(&text, size).italic(), false, total, true, &[]).grid_span(widths.len()),
            ])
        }));
        for row in &block.rows {
            left -= 1;
            let rules = if left == 0 {
                &[TableCellBorderPosition::Bottom][..]
            } else {
                &[]
            };
            rows.push(TableRow::new(
                columns()
                    .zip(row)
                    .map(|((column, width), text)| {
                        cell(run(text, size), column.numeric, *width, left == 0, rules)
                    })
                    .collect(),
            ));
        }
    }
    Table::without_borders(rows)
        .set_grid(widths.iter().map(|width| twips(*width)).collect())
        .width(twips(total), WidthType::Dxa)
        .layout(TableLayoutType::Fixed)
        .margins(TableCellMargins::new().margin(0, 60, 0, 60))
}

//! The methods section and APA-style tables, as a LaTeX document.

use std::io::{self, Write};

use report::View;
use report::exhibits::{self, Exhibit};
use report::methods::{self, Passage};

use crate::layout::{SYMBOLS, fit, printable, spanner};

const PREAMBLE: &str = r"% The tables need the packages array, booktabs and longtable.
% pdflatex sets Latin scripts; for others, use xelatex and name a font that has them.
\documentclass[11pt,a4paper]{article}
\usepackage[margin=1in]{geometry}
\usepackage{array,booktabs,longtable,iftex}
\ifPDFTeX\usepackage[T1]{fontenc}\usepackage{mathptmx,courier}\else\usepackage{fontspec}\fi
\setlength{\parindent}{0pt}\setlength{\parskip}{6pt}\sloppy
\begin{document}";

/// Text that stays text.
fn escape(text: &str) -> String {
    let escaped = printable(text)
        .chars()
        .map(|c| match c {
            '&' | '%' | '$' | '#' | '{' | '}' => format!("\\{c}"),
            '_' => r"\_\allowbreak{}".to_owned(),
            '/' => r"/\allowbreak{}".to_owned(),
            '\\' => r"\textbackslash{}".to_owned(),
            '~' => r"\textasciitilde{}".to_owned(),
            '^' => r"\textasciicircum{}".to_owned(),
            '"' => r"\textquotedbl{}".to_owned(),
            '−' => "$-$".to_owned(),
            'α' => r"$\alpha$".to_owned(),
            // Braces stop ligatures, and keep a row's first character from being read as an argument.
            '[' | ']' | '*' | '<' | '>' | '`' => format!("{{{c}}}"),
            '-' => "-{}".to_owned(),
            '\n' => " ".to_owned(),
            c => c.to_string(),
        })
        .collect::<Vec<_>>();
    // A long word, such as a checksum, may break anywhere.
    let mut length = 0;
    let pieces = escaped.into_iter().map(|piece| {
        length = if piece == " " || piece.contains("allowbreak") {
            0
        } else {
            length + 1
        };
        if length > 18 {
            piece + r"\allowbreak{}"
        } else {
            piece
        }
    });
    pieces.collect()
}

/// Writes the document.
pub fn tex(view: &View, file: &mut impl Write) -> io::Result<()> {
    writeln!(
        file,
        "{PREAMBLE}\n\\begin{{center}}\\bfseries {}\\end{{center}}",
        escape(&view.study.title)
    )?;
    for (number, exhibit) in (1..).zip(exhibits::all(view)) {
        table(number, &exhibit, file)?;
    }
    writeln!(file, "\n\\clearpage\\section*{{Method}}")?;
    for passage in methods::all(view) {
        match passage {
            Passage::Heading(text) => writeln!(file, "\n\\subsection*{{{text}}}")?,
            Passage::Paragraph(text) => writeln!(file, "\n{}", escape(&text))?,
            Passage::Verbatim(text) => {
                let lines: Vec<String> = text
                    .lines()
                    .map(|line| format!("\\mbox{{}}{}", escape(line)))
                    .collect();
                writeln!(
                    file,
                    "\n\\begin{{quote}}\\ttfamily\\footnotesize\\raggedright\n{}\n\\end{{quote}}",
                    lines.join("\\\\\n")
                )?;
            }
        }
    }
    writeln!(file, "\\end{{document}}")
}

fn table(number: usize, exhibit: &Exhibit, file: &mut impl Write) -> io::Result<()> {
    let (size, widths) = fit(exhibit);
    let column = |(column, width): (&exhibits::Column, &f64)| {
        format!(
            ">{{\\ragged{}\\arraybackslash}}p{{{:.1}pt}}",
            if column.numeric { "left" } else { "right" },
            width - 6.0
        )
    };
    let across = |text: String| {
        format!(
            "\\multicolumn{{{}}}{{p{{{:.1}pt}}}}{{\\raggedright {text}}}",
            widths.len(),
            widths.iter().sum::<f64>() - 6.0
        )
    };
    let heading = |column: &exhibits::Column| {
        if SYMBOLS.contains(&column.name) {
            format!("\\textit{{{}}}", column.name)
        } else {
            escape(column.name)
        }
    };
    let head = format!(
        "\\toprule\n{} \\\\\n\\midrule",
        exhibit
            .columns
            .iter()
            .map(heading)
            .collect::<Vec<_>>()
            .join(" & ")
    );

    writeln!(
        file,
        "\n\\begingroup\\fontsize{{{size}}}{{{}}}\\selectfont\\setlength{{\\tabcolsep}}{{3pt}}",
        size + 2.5
    )?;
    writeln!(
        file,
        "\\begin{{longtable}}{{{}}}",
        exhibit
            .columns
            .iter()
            .zip(&widths)
            .map(column)
            .collect::<String>()
    )?;
    let title = [
        format!("\\normalsize\\textbf{{Table {number}}}"),
        format!("\\normalsize\\textit{{{}}}", escape(exhibit.title)),
    ]
    .map(across);
    writeln!(
        file,
        "{} \\\\[3pt]\n{} \\\\[3pt]\n{head}\\endfirsthead\n{head}\\endhead",
        title[0], title[1]
    )?;
    writeln!(
        file,
        "\\bottomrule\n{}\\endlastfoot",
        across(format!("\\textit{{Note.}} {}", escape(&exhibit.note)))
    )?;
    for block in &exhibit.blocks {
        if let Some(text) = spanner(block) {
            writeln!(
                file,
                "{} \\\\*",
                across(format!("\\textit{{{}}}", escape(&text)))
            )?;
        }
        for row in &block.rows {
            writeln!(
                file,
                "{} \\\\",
                row.iter()
                    .map(|cell| escape(cell))
                    .collect::<Vec<_>>()
                    .join(" & ")
            )?;
        }
    }
    writeln!(file, "\\end{{longtable}}\\endgroup")
}

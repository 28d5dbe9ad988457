//! The figures as 300 dpi PNG and as vector PDF.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use rayon::prelude::*;
use report::{Error, View, write_file};
use resvg::{tiny_skia, usvg};

const SVG_DPI: f32 = 96.0;
const PNG_DPI: f32 = 300.0;
const PDF_DPI: f32 = 72.0;

/// Writes every figure into the folder as a PNG file, and returns their paths.
pub fn png(view: &View, folder: &Path) -> Result<Vec<PathBuf>, Error> {
    convert(view, folder, "png", |tree| {
        let scale = PNG_DPI / SVG_DPI;
        let size = tree
            .size()
            .to_int_size()
            .scale_by(scale)
            .ok_or_else(too_large)?;
        let mut pixels =
            tiny_skia::Pixmap::new(size.width(), size.height()).ok_or_else(too_large)?;
        pixels.fill(tiny_skia::Color::WHITE);
        resvg::render(
            tree,
            tiny_skia::Transform::from_scale(scale, scale),
            &mut pixels.as_mut(),
        );

        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, size.width(), size.height());
        let per_metre = (PNG_DPI / 0.0254).round() as u32;
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_pixel_dims(Some(png::PixelDimensions {
            xppu: per_metre,
            yppu: per_metre,
            unit: png::Unit::Meter,
        }));
        let opaque: Vec<u8> = pixels
            .data()
            .as_chunks::<4>()
            .0
            .iter()
            .flat_map(|[red, green, blue, _]| [*red, *green, *blue])
            .collect();
        encoder.write_header()?.write_image_data(&opaque)?;
        Ok(bytes)
    })
}

/// Writes every figure into the folder as a PDF file, and returns their paths.
pub fn pdf(view: &View, folder: &Path) -> Result<Vec<PathBuf>, Error> {
    convert(view, folder, "pdf", |tree| {
        let scale = PDF_DPI / SVG_DPI;
        let size =
            krilla::geom::Size::from_wh(tree.size().width() * scale, tree.size().height() * scale)
                .ok_or_else(too_large)?;
        let mut document = krilla::Document::new();
        let mut page = document.start_page_with(PageSettings::new(size));
        let mut surface = page.surface();
        surface.draw_svg(tree, size, SvgSettings::default());
        surface.finish();
        page.finish();
        document
            .finish()
            .map_err(|cause| io::Error::other(format!("{cause:?}")))
    })
}

fn too_large() -> io::Error {
    io::Error::other("the figure is too large")
}

fn convert(
    view: &View,
    folder: &Path,
    extension: &str,
    encode: impl Fn(&usvg::Tree) -> io::Result<Vec<u8>> + Sync,
) -> Result<Vec<PathBuf>, Error> {
    let mut options = usvg::Options::default();
    options.fontdb_mut().load_system_fonts();
    // For a computer that has none of the figures' fonts.
    for font in [dejavu::sans::regular(), dejavu::sans::bold()] {
        options.fontdb_mut().load_font_data(font.to_vec());
    }
    let write = |figure: &report::figures::Figure| {
        let path = folder.join(format!("{}.{extension}", figure.name));
        write_file(&path, |file| {
            file.write_all(&encode(
                &usvg::Tree::from_str(&figure.svg, &options).map_err(io::Error::other)?,
            )?)
        })?;
        Ok(path)
    };
    report::figures::all(view).par_iter().map(write).collect()
}

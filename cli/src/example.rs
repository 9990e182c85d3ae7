//! `cranecl example`: an ordinary OpenCL program, which calls the driver's C API directly.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use cranecl_cts_subset::sys::{CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_NAME, CL_DEVICE_VERSION};
use cranecl_cts_subset::{Session, library};

const SIZE: [usize; 2] = [1600, 1000];

/// Draws a Julia set with an OpenCL kernel, and prints the device and its timings.
#[derive(clap::Args)]
pub struct Arguments {
    /// The picture to write.
    #[arg(default_value = "julia.png")]
    output: PathBuf,
}

pub fn run(Arguments { output }: Arguments) -> Result<()> {
    library::use_directly(&crate::driver::find()?);
    let session = timed("start", Session::new);
    let program = timed("build", || session.build(include_str!("example.cl"), ""))?;
    let kernel = program.kernel("julia")?;
    let pixels = session.buffer(&vec![0u32; SIZE[0] * SIZE[1]]);
    for name in ["first run", "second run"] {
        timed(name, || session.launch(&kernel, &SIZE, None, &[&pixels])?.wait())?;
    }
    write_png(&output, &session.read(&pixels)).with_context(|| format!("can't write {}", output.display()))?;

    let units: u32 = session.device_info(CL_DEVICE_MAX_COMPUTE_UNITS);
    println!("{:<11}{}, {units} compute units", "device", session.device_text(CL_DEVICE_NAME));
    println!("{:<11}{}", "driver", session.device_text(CL_DEVICE_VERSION));
    println!("{:<11}{}, {} x {}", "picture", output.display(), SIZE[0], SIZE[1]);
    Ok(())
}

fn timed<T>(name: &str, step: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = step();
    println!("{name:<11}{:.2} ms", started.elapsed().as_secs_f64() * 1e3);
    result
}

fn write_png(path: &Path, pixels: &[u8]) -> Result<()> {
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), SIZE[0] as u32, SIZE[1] as u32);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}

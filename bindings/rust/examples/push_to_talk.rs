//! Dictation: Enter starts the microphone, and Enter stops it.
//!
//!     cargo run --example push_to_talk MODEL [RECORDER...]
//!
//! The recorder is any command that writes 16-bit mono PCM at 16 kHz. The default is ALSA's.

use std::error::Error;
use std::io::{BufReader, Read, stdin};
use std::process::{Command, Stdio};
use std::{env, thread};

use harken::{Model, Options, Stream};

const ARECORD: &str = "arecord -q -t raw -f S16_LE -r 16000 -c 1";

fn main() -> Result<(), Box<dyn Error>> {
    let bundle = env::args().nth(1).ok_or("usage: push_to_talk MODEL [RECORDER...]")?;
    let mut recorder: Vec<String> = env::args().skip(2).collect();
    if recorder.is_empty() {
        recorder.extend(ARECORD.split(' ').map(String::from));
    }
    let model = Model::load(bundle, &Options::new())?;
    let mut keys = stdin().lines();
    eprintln!("Press Enter to talk, and again to stop.");
    while keys.next().is_some() {
        let stream = model.stream(16000, 1, &Options::new().set("dictation", true))?;
        let mut child = Command::new(&recorder[0])
            .args(&recorder[1..])
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot run {}: {error}", recorder[0]))?;
        let (pcm, fed) = (child.stdout.take().unwrap(), stream.clone());
        let feeder = thread::spawn(move || feed(pcm, &fed).and(fed.end()));
        let writer = thread::spawn(move || transcribe(&stream));
        if keys.next().is_some() {
            child.kill()?;
        }
        child.wait()?;
        feeder.join().unwrap()?;
        println!("{}", writer.join().unwrap()?);
    }
    Ok(())
}

fn feed(pcm: impl Read, stream: &Stream) -> harken::Result<()> {
    let (mut pcm, mut bytes) = (BufReader::new(pcm), [0; 2]);
    let mut samples = std::iter::from_fn(|| {
        pcm.read_exact(&mut bytes).ok()?;
        Some(f32::from(i16::from_le_bytes(bytes)) / 32768.0)
    });
    loop {
        let block: Vec<f32> = samples.by_ref().take(320).collect();
        if block.is_empty() {
            return Ok(());
        }
        stream.feed(&block)?;
    }
}

fn transcribe(stream: &Stream) -> harken::Result<String> {
    let mut text = String::new();
    for update in stream.updates() {
        let update = update?;
        text += &update.confirmed;
        eprint!("\r\x1b[K{}", update.hypothesis.replace('\n', " "));
    }
    Ok(text)
}

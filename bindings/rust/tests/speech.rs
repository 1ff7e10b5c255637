//! tests/native/test_bindings.py runs these, with a folder that holds the speech, a model, and
//! what Python made of them.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;
use std::{env, fs, thread};

use harken::{Audio, Cancel, ErrorKind, Model, Options, Stream, Transcript, Update, Value};

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("HARKEN_FIXTURES").expect("HARKEN_FIXTURES")).join(name)
}

fn expected(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

static MODEL: LazyLock<Model> =
    LazyLock::new(|| Model::load(fixture("model"), &Options::new().set("threads", 1)).unwrap());
static SAMPLES: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let bytes = fs::read(fixture("speech.pcm")).unwrap();
    bytes
        .chunks(2)
        .map(|pair| f32::from(i16::from_le_bytes([pair[0], pair[1]])) / 32768.0)
        .collect()
});

fn speech() -> Audio<'static> {
    Audio::mono(&SAMPLES, 16000)
}

fn timed() -> Transcript {
    MODEL.transcribe(speech(), &Options::new().set("word_timestamps", true)).unwrap()
}

#[test]
fn a_transcript_is_pythons() {
    let transcript = timed();
    assert_eq!(transcript.to_json().unwrap(), expected("timed.json"));
    let words: Vec<_> = transcript.segments().into_iter().flat_map(|s| s.words).collect();
    let lines: String =
        words.iter().map(|w| format!("{:.3} {:.3}{}\n", w.start, w.end, w.text)).collect();
    assert_eq!(lines, expected("words.txt"));
    assert_eq!(transcript.language().as_deref(), Some("en"));
}

#[test]
fn a_saved_transcript_is_corrected_and_cut_into_cues() {
    let saved = Transcript::from_json(&expected("timed.json")).unwrap();
    let text = format!("Grüße, {}", saved.segments()[0].text.trim());
    let corrected = saved.correct(0, Some(&text), Some("Ada")).unwrap();
    assert_eq!(corrected.segments()[0].words[0].text, " Grüße,");
    assert_eq!(corrected.turns()[0].speaker, "Ada");
    let limits = Options::new().set("max_line_width", 20).set("max_line_count", 1);
    let cues = saved.cues(&limits).unwrap();
    let srt = saved.subtitles("srt", &limits).unwrap();
    assert_eq!(srt, expected("narrow.srt"));
    assert_eq!(cues.len(), srt.matches("-->").count());
    assert!(cues.iter().all(|cue| srt.contains(&cue.lines[0])));
}

#[test]
fn a_model_tells_its_abilities_the_language_and_the_speaker() {
    let (info, none) = (MODEL.info(), Options::new());
    assert!(info.languages.contains(&"de".into()) && info.translates && info.family == "whisper");
    assert_eq!(MODEL.detect_language(speech(), &none).unwrap()[0].code, "en");
    let known = Options::new().voice("Ada", &MODEL.measure_voice(speech(), &none).unwrap());
    let labelled = MODEL.label_speakers(speech(), &timed(), &known).unwrap();
    assert_eq!(labelled.segments()[0].speaker.as_deref(), Some("Ada"));
    let aligned = MODEL.align(speech(), &labelled.text(), &none).unwrap();
    assert_eq!(aligned.text().trim(), labelled.text().trim());
}

fn dictation() -> Stream {
    let stream = MODEL.stream(16000, 1, &Options::new().set("dictation", true)).unwrap();
    let fed = stream.clone();
    thread::spawn(move || {
        for block in SAMPLES.chunks(8000) {
            fed.feed(block).unwrap();
            thread::sleep(Duration::from_millis(100));
        }
        fed.end().unwrap();
    });
    stream
}

fn check_dictation(updates: &[Update]) {
    let text: String = updates.iter().map(|update| &*update.confirmed).collect();
    assert_eq!(text, expected("dictated.txt"));
    assert!(updates.last().unwrap().speech_since.is_none());
}

#[test]
fn a_stream_gives_the_files_text() {
    check_dictation(&dictation().updates().collect::<Result<Vec<_>, _>>().unwrap());
}

struct Unpark(thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[test]
fn an_async_stream_wakes_its_task() {
    let mut task = pin!(async {
        let (mut updates, mut all) = (dictation().async_updates(), Vec::new());
        while let Some(update) = updates.next().await {
            all.push(update.unwrap());
        }
        all
    });
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match task.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(updates) => return check_dictation(&updates),
            Poll::Pending => thread::park(),
        }
    }
}

#[test]
fn a_stream_outlives_its_model_and_can_be_cancelled() {
    let cancel = Cancel::new().unwrap();
    let model = Model::load(fixture("model"), &Options::new()).unwrap();
    let stream = model.stream(16000, 1, &Options::new().cancel(&cancel)).unwrap();
    drop(model);
    stream.set_hotwords(&["Harken"]).unwrap();
    assert_eq!(stream.next_update(Some(Duration::ZERO)).unwrap(), None);
    stream.feed(&SAMPLES[..32000]).unwrap();
    assert!(stream.next_update(None).unwrap().unwrap().speech_since.is_some());
    cancel.request();
    let kinds: Vec<_> = stream.updates().map(|update| update.unwrap_err().kind()).collect();
    assert_eq!(kinds, [ErrorKind::Cancelled]);
}

#[test]
fn faults_are_errors_of_their_kind() {
    let kind = |audio, options| MODEL.transcribe(audio, &options).unwrap_err().kind();
    assert_eq!(kind(speech(), Options::new().set("colour", 1)), ErrorKind::Option);
    assert_eq!(kind(speech(), Options::new().set("language", "e\0n")), ErrorKind::Option);
    assert_eq!(
        kind(speech(), Options::new().set("temperature", Value::Json("[".into()))),
        ErrorKind::Option
    );
    assert_eq!(kind(Audio { channels: 0, ..speech() }, Options::new()), ErrorKind::Option);
    assert_eq!(kind(Audio::mono(&[1000.0], 16000), Options::new()), ErrorKind::Audio);
    let missing = Model::load(fixture("absent"), &Options::new()).err().unwrap();
    assert!(missing.kind() == ErrorKind::Model && missing.to_string().contains("absent"));
}

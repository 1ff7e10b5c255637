use std::future::poll_fn;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use crate::{Result, Stream, Update};

type Sleeper = Mutex<Waker>;

/// A stream's updates, for async code. Dropping it stops its thread, and loses the updates that
/// were not taken.
pub struct AsyncUpdates {
    receiver: Receiver<Result<Update>>,
    sleeper: Arc<Sleeper>,
}

impl AsyncUpdates {
    pub(crate) fn start(stream: Stream) -> Self {
        let (sender, receiver) = channel();
        let sleeper = Arc::new(Mutex::new(Waker::noop().clone()));
        let weak = Arc::downgrade(&sleeper);
        thread::spawn(move || {
            send_updates(&stream, sender, &weak);
            wake(&weak);
        });
        Self { receiver, sleeper }
    }

    /// None once the stream is finished, or after its error. Cancelling the future loses nothing.
    pub async fn next(&mut self) -> Option<Result<Update>> {
        poll_fn(|context| self.poll_next(context)).await
    }

    /// For `futures::stream::poll_fn`, which makes a `Stream` of it.
    pub fn poll_next(&mut self, context: &mut Context) -> Poll<Option<Result<Update>>> {
        self.sleeper.lock().unwrap().clone_from(context.waker());
        match self.receiver.try_recv() {
            Ok(update) => Poll::Ready(Some(update)),
            Err(TryRecvError::Empty) => Poll::Pending,
            Err(TryRecvError::Disconnected) => Poll::Ready(None),
        }
    }
}

fn send_updates(stream: &Stream, sender: Sender<Result<Update>>, sleeper: &Weak<Sleeper>) {
    const UNTIL_DROP_IS_NOTICED: Duration = Duration::from_secs(1);
    while sleeper.strong_count() > 0 && !stream.is_finished() {
        let Some(next) = stream.next_update(Some(UNTIL_DROP_IS_NOTICED)).transpose() else {
            continue;
        };
        let has_failed = next.is_err();
        if sender.send(next).is_err() || has_failed {
            return;
        }
        wake(sleeper);
    }
}

fn wake(sleeper: &Weak<Sleeper>) {
    // Outside the lock, since a waker may poll at once.
    if let Some(waker) = sleeper.upgrade().map(|own| own.lock().unwrap().clone()) {
        waker.wake();
    }
}

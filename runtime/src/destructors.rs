//! Functions that the application wants called when an object is gone.

use crate::Lock;

/// Calls its functions when it is dropped, the last one added first.
#[derive(Default)]
pub struct Destructors(Lock<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, destructor: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(destructor));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let destructors = std::mem::take(self.0.get_mut());
        destructors.into_iter().rev().for_each(|destructor| destructor());
    }
}

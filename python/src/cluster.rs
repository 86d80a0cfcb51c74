//! Both ends of a cluster whose messages Python carries.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use stratc_data::error::{Error, Result};
use stratc_study::cluster::{self, Cluster};

use crate::caller::Raised;
use crate::exception;

/// A `stratc._dask.Transport`.
#[derive(Debug)]
pub struct Transport {
    python: Py<PyAny>,
    raised: Raised,
}

impl Transport {
    pub fn shared(python: Py<PyAny>, raised: &Raised) -> Arc<dyn Cluster> {
        Arc::new(Transport { python, raised: raised.clone() })
    }

    fn call<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
        self.raised.call(|py| call(self.python.bind(py))).ok_or(Error::Interrupted)
    }
}

impl Cluster for Transport {
    fn share(&self, setup: &[u8]) -> Result<()> {
        self.call(|python| python.call_method1("share", (setup,)).map(drop))
    }

    fn run(&self, setup: usize, tile: &[u8], stop: &AtomicBool) -> Result<Vec<u8>> {
        let task = self.call(|python| python.call_method1("submit", (setup, tile)).map(Bound::unbind))?;
        while !stop.load(Ordering::Relaxed) {
            let answer = self.call(|python| python.call_method1("poll", (&task,))?.extract::<Option<Vec<u8>>>())?;
            if let Some(answer) = answer {
                return Ok(answer);
            }
        }
        Err(Error::Interrupted)
    }
}

#[pyclass(frozen, module = "stratc._native")]
pub struct Worker(cluster::Worker);

#[pymethods]
impl Worker {
    #[new]
    fn new(py: Python, setup: &[u8]) -> PyResult<Worker> {
        py.detach(|| cluster::Worker::open(setup)).map(Worker).map_err(exception)
    }

    fn run(&self, py: Python, tile: &[u8]) -> PyResult<Vec<u8>> {
        // A KeyboardInterrupt would end the worker.
        let closed = || Error::Failure("the job has ended".into());
        let answer = py.detach(|| self.0.run(tile));
        answer.map_err(|error| exception(if matches!(error, Error::Interrupted) { closed() } else { error }))
    }

    fn close(&self) {
        self.0.close();
    }
}

//! The time and the peak memory of whole processes.

use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::tools::{self, Call, call};

/// Where calls run, how often, and the status with which each must exit.
pub struct Meter<'a> {
    pub folder: &'a Path,
    pub runs: u32,
    pub status: i32,
}

impl Meter<'_> {
    fn milliseconds(&self, calls: &[Call]) -> Result<f64> {
        let start = Instant::now();
        for call in calls {
            let status = tools::command(call, self.folder).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            ensure!(status.code() == Some(self.status), "{} ended with {status}", call.join(" "));
        }
        Ok(start.elapsed().as_secs_f64() * 1e3)
    }

    /// The median times of each list of calls, which run in turn so that a busy moment slows them all.
    pub fn medians<const N: usize>(&self, lists: [&[Call]; N]) -> Result<[f64; N]> {
        let round = |_| lists.iter().map(|calls| self.milliseconds(calls)).collect();
        let rounds: Vec<Vec<f64>> = (0..self.runs).map(round).collect::<Result<_>>()?;
        Ok(std::array::from_fn(|index| median(rounds.iter().map(|times| times[index]))))
    }

    pub fn peak_megabytes(&self, calls: &[Call]) -> Result<f64> {
        calls.iter().try_fold(0.0, |peak: f64, measured| {
            let timed = [call("time", "-f %M"), measured.clone()].concat();
            let (status, report) = tools::attempt(&mut tools::command(&timed, self.folder))?;
            ensure!(status == Some(self.status), "{} ended otherwise than expected:\n{report}", measured.join(" "));
            let kibibytes: f64 = report.lines().last().context("GNU time said nothing")?.parse()?;
            Ok(peak.max(kibibytes * 1024.0 / 1e6))
        })
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

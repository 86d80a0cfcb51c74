//! Each command whole: what it leaves unread of a study, its work, and its report.

use stratc_data::error::Result;

use crate::audit::Audit;
use crate::bench::Bench;
use crate::observer::Observer;
use crate::options::{Command, Study};
use crate::report::{self, ReportFile};
use crate::run::Run;
use crate::sweep::Sweep;
use crate::verify::Verification;
use crate::walk::Walk;

pub fn run(study: &Study, observer: &dyn Observer) -> Result<Run> {
    Command::Run.tell_of_unread_scope(study, observer)?;
    let report_out = ReportFile::check(study, &crate::run::outputs(study))?;
    let run = crate::run::run(study, observer)?;
    report_out.write(|| report::of_run(&run, study, observer))?;
    Ok(run)
}

pub fn sweep(study: &Study, observer: &dyn Observer) -> Result<Sweep> {
    let report_out = ReportFile::check(study, &[&study.sweep.out])?;
    let mut sweep = crate::sweep::sweep(study, observer)?;
    if !sweep.partial {
        sweep.phases.reporting = report_out.write(|| report::of_sweep(&sweep, study, observer))?;
        sweep.seconds += sweep.phases.reporting;
    }
    Ok(sweep)
}

pub fn walk(study: &Study, observer: &dyn Observer) -> Result<Walk> {
    Command::Walk.tell_of_unread_scope(study, observer)?;
    let report_out = ReportFile::check(study, &crate::walk::outputs(study))?;
    let mut walk = crate::walk::walk(study, observer)?;
    walk.phases.reporting = report_out.write(|| report::of_walk(&walk, study, observer))?;
    walk.seconds += walk.phases.reporting;
    Ok(walk)
}

pub fn audit(study: &Study, observer: &dyn Observer) -> Result<Audit> {
    Command::Audit.tell_of_unread_scope(study, observer)?;
    let report_out = ReportFile::check(study, &[&study.sweep.out])?;
    let mut audit = crate::audit::audit(study, observer)?;
    audit.sweep.phases.reporting = report_out.write(|| report::of_audit(&audit, study, observer))?;
    audit.seconds += audit.sweep.phases.reporting;
    Ok(audit)
}

/// A disagreement is no error here, but is part of the result.
pub fn verify(study: &Study, observer: &dyn Observer) -> Result<Verification> {
    Command::Verify.tell_of_unread_scope(study, observer)?;
    crate::verify::verify(study, observer)
}

pub fn bench(study: &Study, observer: &dyn Observer) -> Result<Bench> {
    Command::Bench.tell_of_unread_scope(study, observer)?;
    crate::bench::bench(study, observer)
}

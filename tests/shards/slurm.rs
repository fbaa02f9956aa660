//! A real Slurm of one node, on loopback, with a key and a state of its own.

use super::{ABLATION, CAPTURE, SCAN, lab_of};
use crate::support::{assert_contains, eventually};
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

struct Cluster {
    folder: TempDir,
    daemons: Vec<Child>,
}

impl Cluster {
    fn start() -> Self {
        let mut cluster = Self { folder: TempDir::new().unwrap(), daemons: Vec::new() };
        let (at, host) = (cluster.folder.path().display().to_string(), routescope_lab::machine_name());
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ([controller, node], host) =
            (listeners.map(|own| own.local_addr().unwrap().port()), host.split('.').next().unwrap());
        let settings = format!(
            "ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmctldPort={controller} SlurmdPort={node} SlurmUser=root \
             AuthInfo=socket={at}/munge StateSaveLocation={at}/state SlurmdSpoolDir={at}/spool SlurmctldPidFile={at}/controller.pid \
             SlurmdPidFile={at}/node.pid SlurmctldLogFile={at}/log SlurmdLogFile={at}/log \
             ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none \
             SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides ReturnToService=2 \
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny SchedulerParameters=sched_interval=1,batch_sched_delay=0 KillWait=1"
        );
        let nodes = format!(
            "NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2\nPartitionName=all Nodes=node Default=YES"
        );
        fs::write(
            cluster.configuration(),
            format!("{}\n{nodes}\n", settings.replace(' ', "\n").replace("=socket", "=cred_expire=5,socket")),
        )
        .unwrap();
        fs::set_permissions(&at, fs::Permissions::from_mode(0o755)).unwrap();
        cluster.run(&format!("mungekey --create --keyfile {at}/key"));
        cluster.spawn(&format!("munged --foreground --force --key-file {at}/key --socket {at}/munge --pid-file {at}/munge.pid --seed-file {at}/seed"));
        eventually("munge", || fs::metadata(format!("{at}/munge")).ok());
        cluster.spawn("slurmctld -D");
        cluster.spawn("slurmd -D -N node");
        eventually("the node", || (cluster.run("sinfo --noheader --format=%t") == "idle").then_some(()));
        cluster
    }

    fn configuration(&self) -> String {
        self.folder.path().join("slurm.conf").display().to_string()
    }

    fn command(&self, line: &str) -> Command {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).env("SLURM_CONF", self.configuration()).stderr(Stdio::null());
        command
    }

    fn spawn(&mut self, line: &str) {
        self.daemons.push(self.command(line).stdout(Stdio::null()).spawn().unwrap());
    }

    fn run(&self, line: &str) -> String {
        String::from_utf8(self.command(line).output().unwrap().stdout).unwrap().trim().into()
    }

    /// A requeued task first waits out its credential, for `cred_expire` seconds. It must not be hurried: the node
    /// refuses to launch a job in the second in which it was killed.
    fn wait(&self) {
        eventually("the queue to empty", || self.run("squeue --noheader").is_empty().then_some(()));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Shown only if the test fails.
        eprintln!("{}", fs::read_to_string(self.folder.path().join("log")).unwrap_or_default());
        self.run("scancel --user=root");
        for daemon in self.daemons.iter_mut().rev() {
            _ = daemon.kill();
            _ = daemon.wait();
        }
    }
}

#[test]
#[ignore = "needs Slurm and munge, and root"]
fn a_slurm_array_and_its_merge_equal_a_single_run_also_after_a_task_is_killed() {
    let cluster = Cluster::start();
    for (model, line) in [("granite", CAPTURE), ("llama", SCAN), ("granite", ABLATION)] {
        let lab = lab_of(model).env("SLURM_CONF", &cluster.configuration());
        if line == ABLATION {
            lab.write_long_corpus("long.jsonl", 40);
        }
        lab.ask(&format!("{line} --lab single"));
        let submit = || {
            lab.json(&Vec::from_iter(line.split(' ').chain([
                "--slurm",
                "3",
                "--sbatch=--time=5",
                "--lab",
                "a 'lab' %a $HOME",
            ])))
        };
        let submitted = submit();
        let log = |name: &str| {
            fs::read_to_string(format!("{}/{name}.log", submitted["folder"].as_str().unwrap()))
                .unwrap_or_default()
        };
        if line == ABLATION {
            let array = submitted["array"].as_str().unwrap();
            // One task is requeued as it runs, and one is lost before it starts.
            cluster.run(&format!("scancel {array}_3"));
            eventually("a task to be under way", || log("shard-1").contains("Capturing").then_some(()));
            cluster.run(&format!("scontrol requeue {array}_1"));
            cluster.wait();
            assert_contains(&log("shard-1"), "DUE TO JOB REQUEUE");
            assert_contains(&log("merge"), "Of 3, shard 3 is missing");
            assert_eq!(submit()["shards"], serde_json::json!([3]));
        }
        cluster.wait();
        assert_contains(&log("merge"), "Merged 3 shards");
        assert!(lab.holdings("a 'lab' %a $HOME") == lab.holdings("single"), "{line}");
    }
    let lab = lab_of("granite").env("SLURM_CONF", &cluster.configuration());
    assert_contains(
        &lab.refusal("capture long.jsonl --slurm 2 --sbatch=--partition=none"),
        "Invalid partition",
    );
}

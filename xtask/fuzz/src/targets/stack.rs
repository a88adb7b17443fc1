//! TensorFlow's stored stacks.

use proftool_stack::GraphDebugInfo;

use crate::{Sample, Target};

pub(super) const DEBUG_INFO: Target = Target {
    name: "debug-info",
    samples: || {
        let names = ["builder_three_nodes", "builder_variety", "saved_model_tf2.12", "stored-0.1"];
        names.map(|name| Sample::file(&format!("stacks/{name}.pb"))).into()
    },
    read: |scene| {
        let info = GraphDebugInfo::open(&scene.file)?;
        let again = GraphDebugInfo::from_bytes(&info.to_bytes()).expect("our own message");
        assert!(again.iter().eq(info.iter()) && again.damage().is_empty());
        if let Some((key, trace)) = info.iter().next() {
            assert!(!info.find(key).is_empty());
            assert_eq!(trace.last_user_frame(), trace.user_frames().last());
        }
        assert!(info.near_names("node*@f").len() <= 5);
        Ok(())
    },
};

// Configuration files, from the text to what a plan compares. A line "@NAME" opens a further file.
#include "cluster/guard/changes.hpp"
#include "daemons/loaded_config.hpp"
#include "slurm/validate.hpp"
#include "target.hpp"

void slurmwright::try_input(std::string_view input) {
    Files files;
    auto name = slurm_conf;
    for (const auto line : split(input, '\n')) {
        if (line.starts_with('@')) {
            name = line.substr(1);
        } else {
            files[name].append(line).append("\n");
        }
    }
    const Config config(files);
    for (const auto& line : config.document.lines) {
        const auto spellable = [](const Pair& pair) { return spell_value(pair.value).has_value(); };
        if (line.error.empty() && std::ranges::all_of(line.pairs, spellable)) {
            const auto again = parse_text("", spell_line(line.pairs) + "\n").lines;
            require(again.size() == 1 && again[0].pairs == line.pairs, "a line that is written reads back the same");
        }
    }
    std::ignore = mask_secret_values(input);
    Findings findings;
    validate_config(config, {files, {}}, {24, 11}, {}, findings);
    require(describe_changes(config, config).empty(), "a configuration does not differ from itself");
    static const Config other(Files{{slurm_conf, "ClusterName=hpc\nSlurmctldHost=ctl\nNodeName=c[0-1]\n"}});
    std::ignore = describe_changes(other, config);
    std::ignore = cutting_changes(other, config);
    std::ignore = LoadedConfigs(config, {22, 5}).node(config.nodes.empty() ? "c0" : config.nodes[0].name);
    std::ignore = conf_server_for(config);
}

#include "survey/probes.hpp"

namespace slurmwright::survey {
namespace {

enum class Benchmark { other, imb, osu_latency, osu_bandwidth };

std::optional<Benchmark> benchmark_of_heading(const std::string& line) {
    if (line.starts_with("# Benchmarking ")) {
        return contains(line, "PingPong") ? Benchmark::imb : Benchmark::other;
    }
    if (line.starts_with("# OSU ")) {
        return contains(line, "Bandwidth") ? Benchmark::osu_bandwidth
               : contains(line, "Latency") ? Benchmark::osu_latency
                                           : Benchmark::other;
    }
    return std::nullopt;
}

} // namespace

PingPong parse_ping_pong(std::string_view output) {
    // NetPIPE's megabit has 2^20 bits.
    constexpr double megabytes_in_a_megabit = 1.048576 / 8;
    PingPong best;
    const auto take = [&](double latency, double bandwidth) {
        if (latency > 0) {
            best.latency = std::min(latency, best.latency.value_or(latency));
        }
        if (bandwidth > 0) {
            best.bandwidth = std::max(bandwidth, best.bandwidth.value_or(0));
        }
    };
    auto benchmark = Benchmark::other;
    for (const auto& line : words(output, "\n")) {
        benchmark = benchmark_of_heading(line).value_or(benchmark);
        const auto cells = words(lower(line), " \t:=");
        const auto number = [&](std::size_t at) { return at < cells.size() ? as_number(cells[at]).value_or(0) : 0; };
        const auto rate = static_cast<std::size_t>(std::ranges::find(cells, "mbps") - cells.begin());
        if (rate > 0 && rate + 3 < cells.size() && cells[rate + 3] == "usec") {
            take(number(rate + 2), number(rate - 1) * megabytes_in_a_megabit);
        } else if (cells.size() == 3 && !parse_integer(cells[0])) {
            take(cells[0] == "latency" && cells[2].starts_with("us") ? number(1) : 0,
                 cells[0] == "bandwidth" && cells[2] == "mb/s" ? number(1) : 0);
        } else if (cells.size() < 2 || !parse_integer(cells[0])) {
            continue;
        } else if (benchmark == Benchmark::imb) {
            take(number(2), number(3));
        } else if (benchmark == Benchmark::osu_latency) {
            take(number(1), number(1) > 0 ? number(0) / number(1) : 0);
        } else if (benchmark == Benchmark::osu_bandwidth) {
            take(0, number(1));
        }
    }
    return best;
}

Row judge_ping_pong(std::string_view output, const Settings& settings) {
    const auto [latency, bandwidth] = parse_ping_pong(output);
    Row row{Result::passed, "mpi"};
    Strings parts;
    const auto figure = [&](std::string_view name, std::optional<double> value, std::string_view unit,
                            std::optional<double> limit, bool is_ceiling) {
        if (value) {
            parts.push_back(fmt::format("{} {:.{}f} {}", name, *value, *value < 100 ? 2 : 0, unit));
        }
        if (value && limit && (is_ceiling ? *value > *limit : *value < *limit)) {
            parts.back() += fmt::format(" is {} the limit of {}", is_ceiling ? "above" : "below", *limit);
            row.result = Result::failed;
        } else if (!value && limit) {
            parts.push_back(fmt::format("no {} was printed", name));
            row.result = std::min(row.result, Result::not_run);
        }
    };
    figure("latency", latency, "us", settings.mpi_max_latency, true);
    figure("bandwidth", bandwidth, "MB/s", settings.mpi_min_bandwidth, false);
    if (!latency && !bandwidth) {
        return {Result::not_run, "mpi",
                "the command printed no latency or bandwidth: does it start two ranks with srun?", last_lines(output)};
    }
    row.detail = join(parts, ", ");
    return row;
}

Row judge_url(const Url& url, const Json& answer) {
    const auto shown = public_url(url.address);
    const auto row = [&](Result result, const std::string& what) { return Row{result, "urls", shown + " " + what}; };
    if (answer.is_null()) {
        return row(Result::not_run, "was not probed");
    }
    if (answer.empty()) {
        return row(Result::failed, "gave no whole answer in time");
    }
    auto message = replace_all(as_text(member(answer, "msg")).value_or(""), url.address, shown);
    if (const auto query = url.address.find('?'); query != std::string::npos) {
        message = replace_all(message, url.address.substr(query), "?...");
    }
    const auto status = as_integer(member(answer, "status"));
    if (!status) {
        return row(Result::not_run, "could not be probed: " + shortened(message));
    }
    if (*status < 0) {
        const auto reason = contains(message, "]: ") ? text_after(message, "]: ", "\n") : message;
        return row(Result::failed, "does not answer: " + shortened(reason));
    }
    if (url.statuses.empty() ? *status / 100 != 2 : !contains(url.statuses, *status)) {
        return row(Result::failed, fmt::format("answers with status {}", *status));
    }
    if (!contains(as_text(member(answer, "content")).value_or(""), url.text)) {
        return row(Result::failed, fmt::format("answers without the text {}", describe(url.text)));
    }
    return row(Result::passed, fmt::format("answers with status {}", *status));
}

} // namespace slurmwright::survey

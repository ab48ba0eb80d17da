package sources

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/kubernetes"
	"gpuctl/sources/internal/prober"
	"gpuctl/sources/internal/prometheus"
)

func (o *opener) addProbes(context.Context) error {
	if len(o.set.Feeds) == 0 {
		return nil
	}
	opts := prober.Options{
		Login: o.runner, Webs: map[cluster.Place]prober.Web{}, Visit: o.NodesVisit, CacheDir: o.CacheDir,
		Concurrency: max(1, o.NodesRate/2), // the sweep goes on meanwhile
		Identity:    fmt.Sprintf("%q", []string{o.SSH, o.SSHConfig, o.SlurmConf, o.SlurmCluster, o.SlurmREST.URL, o.Prometheus, o.Grafana}),
	}
	if o.kube != nil {
		opts.Webs[cluster.OnKubernetes] = kubernetes.Prober{Client: o.kube}
		opts.Identity += o.kube.Identity()
	}
	if o.slurm != nil {
		opts.Environment = o.slurm.Environment
	}
	if slices.ContainsFunc(o.set.Feeds, func(f Feed) bool { return f.Name == "nodes" }) {
		opts.Routes = o.routes
	}
	if o.Prometheus != "" {
		web, err := prometheus.NewWeb(prometheus.Options{URL: o.Prometheus, Access: o.PrometheusAccess, Dial: o.dialer()})
		if opts.Webs[cluster.OnPrometheus] = web; err != nil {
			return err
		}
	}
	if o.Grafana != "" {
		if _, err := os.Stat(o.GrafanaTokenFile); o.GrafanaTokenFile != "" && err != nil {
			return fmt.Errorf("grafana.token_file: %w", err)
		}
		access := prometheus.Access{BearerTokenFile: o.GrafanaTokenFile, CAFile: o.PrometheusAccess.CAFile}
		web, err := prometheus.NewWeb(prometheus.Options{URL: o.Grafana, Access: access, Dial: o.dialer()})
		if opts.Webs[cluster.OnGrafana] = web; err != nil {
			return fmt.Errorf("grafana.url: %w", err)
		}
	}
	o.add(Feed{Source: prober.New(opts), Name: "probes", Role: cluster.Probing, Reads: "how the cluster is set up, for the scorecard", Interval: time.Second, Timeout: time.Minute})
	return nil
}
